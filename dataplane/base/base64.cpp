#include "dataplane/base/base64.h"

#include <openssl/evp.h>

#include <algorithm>
#include <cctype>

namespace switchyard {

std::string to_base64(std::string_view bytes) {
  std::string text((bytes.size() + 2) / 3 * 4, '\0');
  EVP_EncodeBlock(reinterpret_cast<unsigned char*>(text.data()),
                  reinterpret_cast<const unsigned char*>(bytes.data()),
                  static_cast<int>(bytes.size()));
  return text;
}

// OpenSSL wants whole groups of four, and would pass over white space and a misplaced '='.
std::optional<std::string> from_base64(std::string_view text) {
  if (text.size() % 4 == 0 && text.ends_with('=')) text.remove_suffix(text.ends_with("==") ? 2 : 1);
  const auto is_digit = [](unsigned char byte) {
    return std::isalnum(byte) != 0 || byte == '+' || byte == '/';
  };
  if (text.size() % 4 == 1 || !std::ranges::all_of(text, is_digit)) return std::nullopt;
  const std::string padded = std::string(text).append(-text.size() % 4, 'A');
  std::string bytes(padded.size() / 4 * 3, '\0');
  EVP_DecodeBlock(reinterpret_cast<unsigned char*>(bytes.data()),
                  reinterpret_cast<const unsigned char*>(padded.data()),
                  static_cast<int>(padded.size()));
  bytes.resize(text.size() * 3 / 4);
  return bytes;
}

}  // namespace switchyard
