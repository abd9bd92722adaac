// The dataplane's way of taking pieces off a text, for the control plane too.
#pragma once

#include "dataplane/base/taking.h"
