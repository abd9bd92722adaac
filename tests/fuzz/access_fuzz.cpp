// The input is a rule, a user name, a topic, a filter and a payload, each on a line. A pattern and
// its key must agree, and what is said of a filter must hold for its topics.
#include "dataplane/access/acl_context.h"
#include "matcher/scan.h"

namespace switchyard::access {
namespace {

std::string next_line(Bytes& input) {
  std::string line(input.substr(0, input.find('\n')));
  input.remove_prefix(std::min(input.size(), line.size() + 1));
  return line;
}

void check_rules(Bytes input) {
  const std::string rule = next_line(input);
  const auto user =
      std::make_shared<User>(User{.name = next_line(input), .attributes = {{"a", "b"}}});
  const std::string topic = next_line(input);
  const std::string filter_text = next_line(input);
  if (Parsed<Template> parsed = Template::parse(rule, Scope::message); parsed.index() == 0)
    std::get<Template>(parsed).evaluate({user.get(), "id", topic, input});
  if (Result<NetworkRange> range = NetworkRange::parse(rule)) range->contains(topic);

  matcher::Filter filter;
  const bool is_topic = !topic.empty() && !filter.parse(topic, matcher::Dialect::mqtt) &&
                        !filter.key().has_wildcard();
  const bool is_filter = !filter.parse(filter_text, matcher::Dialect::smart);
  for (const ProfileSource& source : {ProfileSource{.subscribe = {{{rule}}}},
                                      ProfileSource{.subscribe = {{{"#", "$a/#"}, {rule}}}}}) {
    const auto profile = Profile::compile("p", source);
    if (const auto* const error = std::get_if<RuleError>(&profile)) {
      SWITCHYARD_ASSERT(error->column <= rule.size() + 1);
      return;
    }
    const AclContext acl(std::get<0>(profile), user, "id");
    if (!is_filter) return;
    const Reach reach = acl.reach_of(filter.key());
    if (is_topic && matcher::matches(filter.key(), topic))
      SWITCHYARD_ASSERT(reach != (acl.on_read(topic).allowed ? Reach::none : Reach::all));
  }
}

}  // namespace
}  // namespace switchyard::access

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  switchyard::access::check_rules({reinterpret_cast<const char*>(data), size});
  return 0;
}
