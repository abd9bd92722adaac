// The routes for the quarantine: the messages that the catalog rejected and the broker has kept.
#include <fmt/core.h>

#include "control/config/values.h"
#include "control/rest/messages.h"
#include "control/rest/route.h"

namespace switchyard {
namespace {

using Entries = std::span<const Quarantined>;

// Which entries a request is about: one by its id, those of one event, or else all.
struct QuarantineChoice {
  static QuarantineChoice by_id(const Call& call) {
    Result<std::uint64_t> id = parse_count(call.subject, 1, UINT64_MAX);
    return {.id = id ? *id : UINT64_MAX};
  }
  static QuarantineChoice by_event(const Call& call) { return {.event = call.query.at("event")}; }

  std::optional<durable::Serial> id;
  std::optional<std::string> event;
  durable::Serial first = id.value_or(0);
};

// As `QuarantineAdmin::walk`, with only the chosen entries. An id that none has gives 404.
void walk_chosen(const Call& call, const QuarantineChoice& choice,
                 const QuarantineAdmin::Visit& visit) {
  bool has_found = false;
  const auto narrow = [&](Entries entries) {
    std::vector<Quarantined> chosen;
    std::ranges::copy_if(entries, std::back_inserter(chosen), [&](const QuarantineEntry& entry) {
      return (!choice.id || entry.id == *choice.id) &&
             (!choice.event || entry.event == *choice.event);
    });
    has_found = has_found || !chosen.empty();
    return (chosen.empty() || visit(chosen)) && !choice.id;
  };
  from_shards(call.services.broker.quarantine_admin().walk(choice.first, narrow));
  if (choice.id && !has_found)
    throw Refusal(Status::not_found, "the quarantine has no message " + in_quotes(call.subject));
}

std::string packet_in(const QuarantineEntry& entry) {
  return mqtt::encode_publish(entry.message, mqtt::Version::v5);
}

Json describe_quarantined(const QuarantineEntry& entry, const Json::Object& message) {
  Json::Object object = {{"id", std::to_string(entry.id)},
                         {"time", time_text(WallTime(std::chrono::milliseconds(entry.time)))},
                         {"event", entry.event},
                         {"part", entry.is_of_payload ? "payload" : "topic"},
                         {"detail", entry.detail},
                         {"client_id", entry.client_id},
                         {"payload_bytes", entry.message.payload.size()}};
  object.insert(object.end(), message.begin(), message.end());
  return object;
}

Json describe_listed(const QuarantineEntry& entry) {
  constexpr std::size_t kListedBytes = 256;
  const mqtt::Publish& message = entry.message;
  const Excerpt excerpt{.start = std::string(message.payload.substr(0, kListedBytes)),
                        .bytes = message.payload.size()};
  return describe_quarantined(entry, {{"topic", message.topic},
                                      describe_excerpt(excerpt).front(),
                                      {"qos", static_cast<int>(message.qos)},
                                      {"retain", message.retain}});
}

HttpAnswer list_quarantined(const Call& call) {
  // Topics and client ids may have 64 KiB each.
  constexpr std::size_t kPageBytes = 16 * kMiB;
  const std::size_t limit = call.slice().limit;
  Json::Array items;
  std::size_t bytes = 0;
  std::optional<std::string> next;
  walk_chosen(call, {.event = call.query.find("event"), .first = call.numeric_cursor().value_or(0)},
              [&](Entries entries) {
                for (const QuarantineEntry& entry : entries) {
                  if (items.size() == limit || bytes > kPageBytes) {
                    next = std::to_string(entry.id);
                    return false;
                  }
                  items.push_back(describe_listed(entry));
                  bytes += entry.message.topic.size() + entry.client_id.size();
                }
                return true;
              });
  return page_answer(std::move(items), next);
}

HttpAnswer get_quarantined(const Call& call) {
  Json found;
  walk_chosen(call, QuarantineChoice::by_id(call), [&](Entries entries) {
    found =
        describe_quarantined(entries[0], Field(describe_message(packet_in(entries[0]))).members());
    return false;
  });
  return json_answer(found);
}

// Removes those of the chosen entries that `decide` gives, and records how many went.
template <typename Decide>
std::size_t remove_chosen(const Call& call, const QuarantineChoice& choice, const char* action,
                          Decide decide) {
  // Else two requests could both release one message.
  const std::lock_guard turn(*call.services.quarantine_turn);
  std::size_t removed = 0;
  const auto record = [&] {
    if (removed == 0) return;
    call.audit(action, choice.event.value_or(call.subject), fmt::format("removed {}", removed));
  };
  try {
    walk_chosen(call, choice, [&](Entries entries) {
      const std::vector<Quarantined> gone = decide(entries);
      from_shards(call.services.broker.quarantine_admin().remove(gone));
      removed += gone.size();
      return true;
    });
  } catch (const Refusal&) {
    record();
    throw;
  }
  record();
  return removed;
}

std::size_t discard_chosen(const Call& call, const QuarantineChoice& choice) {
  return remove_chosen(call, choice, "quarantine.discard",
                       [](Entries entries) { return std::vector(entries.begin(), entries.end()); });
}

// An entry goes only once its recipients have it, so a crash between the two leaves it to be
// released again.
HttpAnswer release_chosen(const Call& call, const QuarantineChoice& choice) {
  const CatalogCheck check =
      call.query.flag("force").value_or(false) ? CatalogCheck::skip : CatalogCheck::apply;
  std::size_t kept = 0;
  Status status = Status::conflict;
  std::string example;
  const auto publish_each = [&](Entries entries) {
    std::vector<Quarantined> published;
    // The rest would be refused too, and yet reach some subscribers.
    if (status == Status::unavailable) {
      kept += entries.size();
      return published;
    }
    std::vector<std::string> packets;
    std::ranges::transform(entries, std::back_inserter(packets), packet_in);
    const std::vector<PublishResult> results =
        from_shards(call.mqtt_admin().publish(packets, check));
    for (std::size_t index = 0; index < results.size(); ++index) {
      const PublishResult& result = results[index];
      if (!result.is_refused()) {
        published.push_back(entries[index]);
        continue;
      }
      const Status own = status_of_refused(result);
      if (kept++ != 0 && own <= status) continue;
      status = std::max(status, own);
      example = fmt::format("{}: {}{}", entries[index].id, result.detail,
                            own == Status::invalid ? "; change the event, or use force" : "");
    }
    return published;
  };
  const std::size_t released = remove_chosen(call, choice, "quarantine.release", publish_each);
  Json::Object counts = {{"released", released}, {"kept", kept}};
  if (kept == 0) return json_answer(std::move(counts));
  return problem_answer({status, choice.id ? "kept " + example
                                           : fmt::format("released {} and kept {}, such as {}",
                                                         released, kept, example)},
                        std::move(counts));
}

HttpAnswer discard_one(const Call& call) {
  discard_chosen(call, QuarantineChoice::by_id(call));
  return {};
}

HttpAnswer discard_of_event(const Call& call) {
  return json_answer(
      Json::Object{{"removed", discard_chosen(call, QuarantineChoice::by_event(call))}});
}

HttpAnswer release_one(const Call& call) {
  return release_chosen(call, QuarantineChoice::by_id(call));
}

HttpAnswer release_of_event(const Call& call) {
  return release_chosen(call, QuarantineChoice::by_event(call));
}

}  // namespace

std::vector<ApiRoute> quarantine_routes() {
  constexpr std::string_view kEntry = "/v1/quarantine/{message}";
  // clang-format off
  return {
      {"GET", "/v1/quarantine", Role::read, scope::kHere,
       "The rejected messages that are kept, with the start of each payload", list_quarantined,
       "Quarantined[]", {"event"}},
      {"DELETE", "/v1/quarantine", Role::admin, scope::kHere,
       "Discard all that one event rejected. The event must be given.", discard_of_event, "Removed",
       {"event"}},
      {"POST", "/v1/quarantine:release", Role::admin, scope::kHere,
       "Publish all that one event rejected. The event must be given.", release_of_event,
       "Released", {"event", "force"}},
      {"GET", kEntry, Role::read, scope::kHere, "One rejected message, whole", get_quarantined,
       "Quarantined"},
      {"DELETE", kEntry, Role::admin, scope::kHere, "Discard a rejected message", discard_one},
      {"POST", "/v1/quarantine/{message}/release", Role::admin, scope::kHere,
       "Publish a rejected message to its topic", release_one, "Released", {"force"}},
  };
  // clang-format on
}

}  // namespace switchyard
