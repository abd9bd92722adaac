// The audit trail: the store's changes and the shards' denials as one list, the newest first.
#include "control/rest/route.h"

namespace switchyard {
namespace {

// How far a reader has come in each of the two.
struct Position {
  std::int64_t change_before = INT64_MAX;
  Instant denial_at = Instant::max();
  std::uint64_t denials_taken_then = 0;  // Those of one turn of a shard have the same time.
};

Position read_position(const std::string& cursor) {
  if (cursor.empty()) return {};
  if (cursor.size() != sizeof(Position)) throw bad_cursor();
  return load<Position>(cursor.data());
}

std::vector<Denial> denials_after(const Position& position, const Call& call) {
  std::vector<Denial> denials;
  std::uint64_t seen_then = 0;
  for (Denial& denial : from_shards(call.mqtt_admin().denials())) {
    if (denial.at < position.denial_at ||
        (denial.at == position.denial_at && ++seen_then > position.denials_taken_then)) {
      denials.push_back(std::move(denial));
    }
  }
  return denials;
}

Json describe_change(const AuditRecord& record) {
  return Json::Object{{"kind", "change"},          {"time", time_text(record.at)},
                      {"actor", record.actor},     {"action", record.action},
                      {"subject", record.subject}, {"detail", record.detail}};
}

Json describe_denial(const Denial& denial, WallTime time) {
  return Json::Object{{"kind", "denial"},
                      {"time", time_text(time)},
                      {"client_id", denial.client_id},
                      {"username", denial.username},
                      {"action", denial.action},
                      {"subject", denial.subject},
                      {"detail", denial.reason}};
}

HttpAnswer list_audit(const Call& call) {
  const Slice slice = call.slice();
  const std::optional<std::string> kind = call.query.find("kind");
  if (kind && kind != "change" && kind != "denial")
    throw Refusal(Status::invalid, "it must be change or denial", "kind");
  Position position = read_position(slice.cursor);
  std::vector<AuditRecord> changes;
  if (kind != "denial") {
    changes = or_refuse(call.services.store.audit(position.change_before, slice.limit + 1),
                        Status::failed);
  }
  const auto denials = kind != "change" ? denials_after(position, call) : std::vector<Denial>();

  const auto steady_epoch =
      std::chrono::system_clock::now() - SteadyClock().now().time_since_epoch();
  const auto time_of = [&](const Denial& denial) {
    return std::chrono::floor<WallTime::duration>(steady_epoch + denial.at.time_since_epoch());
  };
  Json::Array items;
  auto change = changes.begin();
  auto denial = denials.begin();
  while (change != changes.end() || denial != denials.end()) {
    if (items.size() == slice.limit)
      return page_answer(std::move(items), std::string(bytes_of(position)));
    if (denial == denials.end() || (change != changes.end() && change->at > time_of(*denial))) {
      position.change_before = change->id;
      items.push_back(describe_change(*change++));
    } else {
      if (std::exchange(position.denial_at, denial->at) != denial->at)
        position.denials_taken_then = 0;
      ++position.denials_taken_then;
      items.push_back(describe_denial(*denial, time_of(*denial)));
      ++denial;
    }
  }
  return page_answer(std::move(items), std::nullopt);
}

}  // namespace

std::vector<ApiRoute> audit_routes() {
  // clang-format off
  return {
      {"GET", "/v1/audit", Role::read, scope::kHere, "Changes and recent denials", list_audit,
       "AuditEntry[]", {"kind"}},
  };
  // clang-format on
}

}  // namespace switchyard
