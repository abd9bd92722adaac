// The control plane's way to the dataplane's Base64.
#pragma once

#include "dataplane/base/base64.h"
