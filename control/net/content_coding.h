// Undoes a request's Content-Encoding: gzip, deflate or br. Any thread.
#pragma once

#include <optional>
#include <string>

namespace switchyard::net {

// Nothing if the body is wrongly encoded. It stops as soon as it has more than `limit` bytes. A
// body in any other coding comes back as it is.
std::optional<std::string> decompress(std::string_view coding, std::string body, std::size_t limit);

}  // namespace switchyard::net
