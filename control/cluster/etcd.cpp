#include "control/cluster/etcd.h"

#include <fmt/core.h>

#include "dataplane/base/base64.h"

namespace switchyard::cluster {

namespace {

using namespace std::chrono_literals;

constexpr std::size_t kListedAtOnce = 4096;
constexpr std::chrono::milliseconds kTimeForACheck = 2s;

// The gateway writes 64-bit numbers as text, and leaves out what is zero, false or empty.
std::int64_t number_in(const Field& object, const char* name) {
  const std::optional<Field> field = object.find(name);
  return field ? std::strtoll(field->text().c_str(), nullptr, 10) : 0;
}

bool flag_in(const Field& object, const char* name) {
  const std::optional<Field> field = object.find(name);
  return field && field->flag();
}

std::string bytes_in(const Field& object, const char* name) {
  const std::optional<Field> field = object.find(name);
  return field ? from_base64(field->text()).value_or("") : "";
}

std::vector<Field> items_in(const Field& object, const char* name) {
  const std::optional<Field> field = object.find(name);
  return field ? field->items(SIZE_MAX) : std::vector<Field>();
}

std::string evidence_of(const std::string& url, std::string cause) {
  std::ranges::replace_if(
      cause, [](unsigned char byte) { return byte < ' '; }, ' ');
  return fmt::format("{}: {}", url, cause.substr(0, 200));
}

bool is_ok(const net::ClientReply& reply) {
  return reply.failure == net::ClientFailure::none && reply.status == 200;
}

bool answer_has(const net::ClientReply& reply, std::string_view text) {
  return reply.body.find(text) != std::string::npos;
}

std::string cause_in(const net::ClientReply& reply) {
  using enum net::ClientFailure;
  switch (reply.failure) {
    case none: return fmt::format("it answered {}: {}", reply.status, reply.body);
    case connect_timeout: return "connecting timed out";
    case handshake: return "the TLS handshake failed";
    case bad_ca_file: return "cannot load --etcd-ca";
    case bad_own_certificate: return "cannot load --etcd-certificate and --etcd-key";
    case untrusted: return "its certificate is not trusted (see --etcd-ca)";
    case no_answer: return "no answer came";
    default: return "cannot connect";
  }
}

EtcdRefusal refusal_for(const std::string& url, const net::ClientReply& reply) {
  using namespace etcd_trouble;
  if (answer_has(reply, "database space exceeded")) return {kNoSpace, url};
  if (reply.status == 404) return {kGatewayOff, url};
  // The gateway is a client of its own etcd, to which it shows the server's certificate. An error
  // that has come through the gateway starts with "etcdserver".
  if (reply.server_lacks_client_auth && reply.status == 503 && !answer_has(reply, "etcdserver"))
    return {kNoClientAuth, url};
  return {kUnreachable, evidence_of(url, cause_in(reply))};
}

}  // namespace

EtcdRefusal::EtcdRefusal(const EtcdTrouble& kind, std::string seen)
    : Refusal(Status::unavailable, &kind == &etcd_trouble::kUnreachable
                                       ? fmt::format("{}: {}", kind.fact, seen)
                                       : fmt::format("{}: {} ({})", kind.fact, kind.advice, seen)),
      trouble(&kind), evidence(std::move(seen)) {}

net::ClientRequest Etcd::post(std::size_t member, const char* path, std::string_view body,
                              std::chrono::milliseconds timeout) const {
  return {urls()[member], "POST", path, body, "", std::min(timeout, 1000ms), timeout, true};
}

// A change that may have reached a member is not sent again, since etcd would call that a conflict.
Json Etcd::call(const char* path, const Json& request, std::chrono::milliseconds timeout,
                bool may_repeat) {
  const std::string body = request.dump();
  for (std::size_t tried = 1;; ++tried) {
    std::size_t member = member_.load();
    net::ClientRequest attempt = post(member, path, body, timeout);
    attempt.may_repeat = may_repeat;
    const net::ClientReply reply = http_.send(attempt);
    if (is_ok(reply)) {
      Json answer = Json::parse(reply.body);
      if (!Field(answer).find("error")) return answer;
    }
    const std::string& url = urls()[member];
    member_.compare_exchange_strong(member, (member + 1) % urls().size());
    if (tried == urls().size() || (reply.was_sent && !may_repeat)) throw refusal_for(url, reply);
  }
}

Json::Object Etcd::range_of(const std::string& prefix) const {
  std::string end = settings_.etcd_prefix + prefix;
  const std::string first = end;
  ++end.back();
  return {{"key", to_base64(first)}, {"range_end", to_base64(end)}};
}

Etcd::Entry Etcd::read_entry(const Field& pair, bool is_gone) const {
  return {bytes_in(pair, "key").erase(0, settings_.etcd_prefix.size()),
          is_gone ? std::nullopt : std::optional(bytes_in(pair, "value")),
          number_in(pair, "mod_revision"), number_in(pair, "lease")};
}

Etcd::Entry Etcd::get(const std::string& key) {
  const Json answer =
      call("/v3/kv/range", Json::Object{{"key", to_base64(settings_.etcd_prefix + key)}}, 3s, true);
  const std::vector<Field> found = items_in(Field(answer), "kvs");
  return found.empty() ? Entry{key} : read_entry(found[0], false);
}

Etcd::Listing Etcd::list(const std::string& prefix, bool with_values) {
  Listing listing;
  for (bool has_more = true; has_more;) {
    Json::Object request = range_of(prefix);
    if (!listing.entries.empty())
      request[0].value = to_base64(settings_.etcd_prefix + listing.entries.back().key + '\0');
    request.insert(
        request.end(),
        {{"limit", kListedAtOnce}, {"revision", listing.revision}, {"keys_only", !with_values}});
    const Json answer = call("/v3/kv/range", request, 5s, true);
    if (listing.revision == 0) listing.revision = number_in(Field(answer).at("header"), "revision");
    for (const Field& pair : items_in(Field(answer), "kvs"))
      listing.entries.push_back(read_entry(pair, false));
    has_more = flag_in(Field(answer), "more");
  }
  return listing;
}

Json Etcd::describe(const Swap& swap) const {
  Json::Array comparisons;
  for (const Entry& entry : swap.expected)
    comparisons.emplace_back(Json::Object{{"key", to_base64(settings_.etcd_prefix + entry.key)},
                                          {"target", "MOD"},
                                          {"mod_revision", entry.revision}});
  Json::Array operations;
  for (const Entry& entry : swap.writes) {
    Json::Object request{{"key", to_base64(settings_.etcd_prefix + entry.key)}};
    if (entry.value)
      request.insert(request.end(),
                     {{"value", to_base64(*entry.value)}, {"lease", std::to_string(entry.lease)}});
    operations.emplace_back(
        Json::Object{{entry.value ? "request_put" : "request_delete_range", std::move(request)}});
  }
  return Json::Object{{"compare", std::move(comparisons)}, {"success", std::move(operations)}};
}

std::optional<std::int64_t> Etcd::transact(const Swap& swap) {
  const Json answer = call("/v3/kv/txn", describe(swap), 5s, false);
  if (!flag_in(Field(answer), "succeeded")) return {};
  return number_in(Field(answer).at("header"), "revision");
}

std::int64_t Etcd::transact_each(std::span<const Swap> swaps) {
  std::int64_t revision = 0;
  while (!swaps.empty()) {
    Json::Array nested;
    for (; !swaps.empty() && nested.size() < kMostSwaps; swaps = swaps.subspan(1))
      nested.emplace_back(Json::Object{{"request_txn", describe(swaps.front())}});
    const Json answer = call("/v3/kv/txn", Json::Object{{"success", std::move(nested)}}, 3s, true);
    for (const Field& each : items_in(Field(answer), "responses")) {
      if (flag_in(each.at("response_txn"), "succeeded"))
        revision = number_in(Field(answer).at("header"), "revision");
    }
  }
  return revision;
}

void Etcd::erase(const std::string& first, const std::string& end) {
  call("/v3/kv/deleterange",
       Json::Object{{"key", to_base64(settings_.etcd_prefix + first)},
                    {"range_end", to_base64(settings_.etcd_prefix + end)}},
       5s, true);
}

std::int64_t Etcd::grant(std::chrono::seconds life) {
  return number_in(Field(call("/v3/lease/grant", Json::Object{{"TTL", life.count()}}, 2s, true)),
                   "ID");
}

bool Etcd::keep_alive(std::int64_t lease) {
  return number_in(Field(call("/v3/lease/keepalive", Json::Object{{"ID", std::to_string(lease)}},
                              1s, true))
                       .at("result"),
                   "TTL") > 0;
}

void Etcd::revoke(std::int64_t lease) {
  call("/v3/lease/revoke", Json::Object{{"ID", std::to_string(lease)}}, 1s, true);
}

// The gateway sends one line of JSON for each answer.
Etcd::WatchEnd Etcd::watch(const std::string& prefix, std::int64_t after,
                           const std::function<void(std::vector<Entry>)>& take) {
  const std::size_t member = member_.load();
  Json::Object range = range_of(prefix);
  range.push_back({"start_revision", after + 1});
  const std::string body = Json(Json::Object{{"create_request", std::move(range)}}).dump();
  net::ClientRequest request = post(member, "/v3/watch", body, 3s);

  bool was_created = false;
  bool was_cancelled = false;
  const auto take_line = [&](Bytes line) {
    const Json answer = Json::parse(line);
    const Field result = Field(answer).at("result");
    was_created = true;
    was_cancelled |= flag_in(result, "canceled");
    std::vector<Entry> entries;
    for (const Field& event : items_in(result, "events"))
      entries.push_back(read_entry(event.at("kv"), event.find("type").has_value()));
    if (!entries.empty()) take(std::move(entries));
  };
  std::size_t searched = 0;
  request.on_data = [&](std::string& unread) {
    for (std::size_t end = 0;
         (end = unread.find('\n', std::exchange(searched, 0))) != std::string::npos;
         unread.erase(0, end + 1))
      take_line(Bytes(unread).substr(0, end));
    searched = unread.size();
    return !was_cancelled;
  };
  const net::ClientReply reply = watcher_.send(request);
  if (!was_created && !watcher_.is_cancelled()) throw refusal_for(urls()[member], reply);
  return was_cancelled ? WatchEnd::compacted : WatchEnd::quiet;
}

Etcd::MemberStatus Etcd::status_of(std::size_t member) const {
  const net::ClientReply reply =
      http_.send(post(member, "/v3/maintenance/status", "{}", kTimeForACheck));
  if (!is_ok(reply)) throw refusal_for(urls()[member], reply);
  const Json json = Json::parse(reply.body);
  const Field answer(json, "etcd's status");
  return {answer.at("version").text(), number_in(answer.at("header"), "revision"),
          std::ranges::any_of(items_in(answer, "errors"), [](const Field& error) {
            return error.text().find("NOSPACE") != std::string::npos;
          })};
}

bool Etcd::keeps_revision(std::size_t member, std::int64_t revision) const {
  const Json request =
      Json::Object{{"key", to_base64(settings_.etcd_prefix + "none")}, {"revision", revision}};
  const net::ClientReply reply =
      http_.send(post(member, "/v3/kv/range", request.dump(), kTimeForACheck));
  if (is_ok(reply)) return true;
  if (answer_has(reply, "has been compacted")) return false;
  throw refusal_for(urls()[member], reply);
}

std::vector<std::string> Etcd::command_line_of(std::size_t member) const {
  net::ClientRequest request = post(member, "/debug/vars", "", kTimeForACheck);
  request.method = "GET";
  const net::ClientReply reply = http_.send(request);
  std::vector<std::string> words;
  if (!is_ok(reply)) return words;
  const Json json = Json::parse(reply.body);
  for (const Field& word : items_in(Field(json), "cmdline")) words.push_back(word.text());
  return words;
}

}  // namespace switchyard::cluster
