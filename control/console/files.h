// The console's files, which the build puts in the program. Any thread.
#pragma once

#include <optional>
#include <string_view>

namespace switchyard::console {

struct File {
  std::string_view media_type;
  std::string_view bytes;
  bool is_immutable = false;  // Its name holds a hash of its bytes.
};

// The page may load and call only its own origin, and may never make markup from a string.
inline constexpr std::string_view kContentSecurityPolicy =
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'; trusted-types 'none'";

// False under -DSWITCHYARD_CONSOLE=OFF, and then there are no files.
bool is_built();
std::optional<File> find_file(std::string_view path);

}  // namespace switchyard::console
