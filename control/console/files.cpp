#include "control/console/files.h"

#include <charconv>
#include <cstdint>

#ifdef SWITCHYARD_CONSOLE_PACK
// The assembler copies the file, so the compiler has nothing to parse. ccache never caches this.
// clang-format off
asm(".pushsection .rodata\n"
    ".balign 8\n"
    ".globl kConsolePack, kConsolePackBytes\n"
    "kConsolePackBytes: .quad 1f - kConsolePack\n"
    "kConsolePack: .incbin \"" SWITCHYARD_CONSOLE_PACK "\"\n"
    "1: .popsection");
// clang-format on
extern "C" const char kConsolePack[];
extern "C" const std::uint64_t kConsolePackBytes;
#else
constexpr char kConsolePack[] = "";
constexpr std::uint64_t kConsolePackBytes = 0;
#endif

namespace switchyard::console {
namespace {

std::string_view take_line(std::string_view& text) {
  const std::string_view line = text.substr(0, text.find('\n'));
  text.remove_prefix(line.size() + 1);
  return line;
}

}  // namespace

bool is_built() { return kConsolePackBytes != 0; }

// bundle.js gives the pack's format.
std::optional<File> find_file(std::string_view path) {
  if (path == "/") path = "/index.html";
  for (std::string_view rest(kConsolePack, kConsolePackBytes); !rest.empty();) {
    const std::string_view name = take_line(rest);
    const std::string_view media_type = take_line(rest);
    const std::string_view digits = take_line(rest);
    std::size_t size = 0;
    std::from_chars(digits.data(), digits.data() + digits.size(), size);
    if (name == path) return File{media_type, rest.substr(0, size), name.starts_with("/assets/")};
    rest.remove_prefix(size);
  }
  return std::nullopt;
}

}  // namespace switchyard::console
