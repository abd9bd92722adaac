// The control plane's parsers. Whatever one accepts must read the same once it has been written.
#include "control/common/encodings.h"
#include "control/rest/messages.h"
#include "control/rest/target.h"
#include "control/rules/passwords.h"
#include "control/rules/revision.h"
#include "control/streams/revision.h"
#include "dataplane/base/base64.h"

namespace switchyard {
namespace {

template <typename Read>
bool is_accepted(Read read) {
  try {
    read();
    return true;
  } catch (const Refusal& refusal) {
    SWITCHYARD_ASSERT(is_utf8(Json(refusal.what()).dump()));
    return false;
  }
}

void check_rules(const Json& document) {
  static const AccessRules initial{std::make_shared<access::AclSnapshot>(), initial_profiles()};
  RulesDocument read;
  if (!is_accepted([&] { read = read_rules(document); })) return;
  if (read.users) {
    for (UserDraft& draft : *read.users) draft.password.reset();  // Hashing is too slow to fuzz.
  }
  AccessRevision first(initial);
  if (!is_accepted([&] { first.replace_all(std::move(read)); })) return;
  const AccessRules rules = *first.snapshot();
  AccessRevision second(rules);
  second.replace_all(read_rules(
      Json::parse(Json(describe_rules(rules.profiles, rules.acl_snapshot->users)).dump())));
  SWITCHYARD_ASSERT(second.difference().empty());
}

void check_streams(const Json& document) {
  static const StreamSnapshot none;
  StreamRevision first(none);
  const auto merge = [&] {
    first.merge(read_streams(document));
    first.check_limits();
  };
  if (!is_accepted(merge)) return;
  StreamRevision second(*first.snapshot());
  second.merge(read_streams(Json::parse(Json(describe_streams(*first.snapshot())).dump())));
  SWITCHYARD_ASSERT(second.difference().empty());
}

void check_messages(const Json& document) {
  std::vector<std::string> packets;
  is_accepted([&] { packets = read_messages(document, {}); });
  for (const std::string& packet : packets)
    SWITCHYARD_ASSERT(read_messages(Json::parse(describe_message(packet).dump()), {})[0] == packet);
}

void check_text(Bytes text) {
  static_cast<void>(check_password_hash(text));
  is_accepted([&] { parse_path(text); });
  is_accepted([&] { Query(text).find("a"); });
  is_accepted([&] { check_subscription_filter(text); });
  SWITCHYARD_ASSERT(from_base64(to_base64(text)) == text);
  const Json again = Json::parse(Json(text).dump());
  SWITCHYARD_ASSERT((*again.as<std::string>() == text) == is_utf8(text));
}

// Byte by byte, a fuzzer seldom finds a whole document. So the input also fills each place in
// these.
void check_in_frames(Bytes input) {
  constexpr std::pair<Bytes, Bytes> kFrames[] = {
      {"", ""},
      {R"({"profiles":{"p":{)", "}}}"},
      {R"({"profiles":{"p":{"publish":{"allow":[")", R"("]}}}})"},
      {R"({"profiles":{"p":{"connect":{"allow":[")", R"("]}}}})"},
      {R"({"users":{"u":{)", "}}}"},
      {R"({"users":{"u":{"password_hash":"$argon2id$v=19$m=)", R"(AAAAAAAAAAAAAAAAAAAAAAAA"}}})"},
      {R"({"namespaces":{"a":{)", R"(}},"streams":{"a/b":{}}})"},
      {R"({"streams":{")", R"(":{}}})"},
      {R"({"streams":{"a/b":{)", "}}}"},
      {R"({"streams":{"a/b":{"topics":[")", R"("]}}})"},
      {R"({"streams":{"a/b":{"retention":{"max_bytes":)", "}}}}"},
      {R"({"streams":{"a/b":{}},"subscriptions":{"a/b/c":{)", "}}}"},
      {R"({"streams":{"a/b":{}},"subscriptions":{"a/b/c":{"start":")", R"("}}})"},
      {R"({"streams":{"a/b":{}},"subscriptions":{"a/b/c":{"retry":{"min":")", R"("}}}})"},
      {R"({"streams":{"a/b":{}},"subscriptions":{"a/b/c":{"dead_letter":{"topic":")", R"("}}}})"},
      {R"({"topic":"t",)", "}"},
      {R"({"topic":"t","payload_base64":")", R"("})"},
      {R"({"topic":"t","properties":{"user_properties":)", "}}"},
      {R"({"topic":"t","properties":{"message_expiry":")", R"("}})"},
  };
  for (const auto& [before, after] : kFrames) {
    Json document;
    const std::string text = std::string(before).append(input).append(after);
    if (!is_accepted([&] { document = Json::parse(text); })) continue;
    check_rules(document);
    check_streams(document);
    check_messages(document);
  }
}

}  // namespace
}  // namespace switchyard

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const switchyard::Bytes input(reinterpret_cast<const char*>(data), size);
  switchyard::check_text(input);
  switchyard::check_in_frames(input);
  return 0;
}
