// `switchyard import mosquitto`. The main thread only.
#pragma once

#include <filesystem>

#include "dataplane/api/settings.h"

namespace switchyard::import {

// Writes switchyard.toml and rules.json into `output`, and prints what it could not carry over.
Result<> import_mosquitto(const std::filesystem::path& file, const std::filesystem::path& output);

}  // namespace switchyard::import
