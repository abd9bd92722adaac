// The input is one of Mosquitto's files. Every error and remark about a line must name it.
#include "control/import/equal_rules.h"
#include "control/import/mosquitto_conf.h"

namespace switchyard::import {
namespace {

template <typename T>
bool is_sound(const Result<T>& result) {
  SWITCHYARD_ASSERT(result || result.error().message.starts_with("file:"));
  return static_cast<bool>(result);
}

void check_file(std::string_view text) {
  Result<std::vector<SourceLine>> lines = lines_of("file", text);
  if (!is_sound(lines)) return;
  Remarks remarks;
  MosquittoConf conf("/", remarks);
  if (is_sound(conf.read(*lines)))
    SWITCHYARD_ASSERT(conf.as_toml().find("[[listener]]") != std::string::npos);
  if (Result<Passwords> passwords = parse_passwords(*lines, remarks); is_sound(passwords))
    SWITCHYARD_ASSERT(equal_rules(*passwords, {}, conf.policy, remarks));
  if (Result<Acl> acl = parse_acl(*lines); is_sound(acl))
    is_sound(equal_rules(Passwords{{"a/b", "$"}, {"$", "$"}}, *acl,
                         {.has_certified_names = true, .is_of_2_1 = text.size() % 2 != 0},
                         remarks));
}

}  // namespace
}  // namespace switchyard::import

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  switchyard::import::check_file({reinterpret_cast<const char*>(data), size});
  return 0;
}
