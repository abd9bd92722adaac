// The names of keys and tables in errors, and the guess at what an unknown one was meant to be.
#pragma once

#include <string>
#include <string_view>

namespace switchyard {

// A table is named by its path, such as "listener.tls". The top level's is empty.
std::string key_in(std::string_view table, std::string_view name);
bool is_table(std::string_view path);
// "[limits]" or "[[listener]]".
std::string header_of(std::string_view table);

// Such as: unknown key "lisen" in [[listener]]; did you mean "listen"?
std::string describe_unknown(std::string_view table, std::string_view name);

}  // namespace switchyard
