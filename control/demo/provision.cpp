#include "control/demo/provision.h"

#include <fmt/core.h>

namespace switchyard::demo {
namespace {

struct Resource {
  const char* path;  // Under /v1.
  const char* body;
};

constexpr Resource kResources[] = {
    {"profiles/van", R"({
      "publish": {"allow": ["delivery/van/*/*/*/${clientId}"]},
      "subscribe": {"allow": ["delivery/route/*/*/*/${clientId}"]},
      "limits": {"publishes_per_second": 20}})"},
    {"profiles/depot", R"({
      "publish": {"allow": ["delivery/parcel/>", "depot/>"], "deny": ["depot/gate/>"]}})"},
    {"profiles/gate", R"({"publish": {"allow": ["prod/gate_sensor/>"]}})"},
    {"profiles/office", R"({
      "subscribe": {"allow": [">", "$sub/delivery/>"]}})"},

    {"streams/delivery/parcels", R"({
      "topics": ["delivery/parcel/delivered/>"], "partitions": 4, "key": "${topic(6)}",
      "retention": {"max_age": "1h", "max_bytes": "64MiB"}})"},
    {"streams/delivery/parcels/subscriptions/billing", R"({
      "type": "shared", "start": "earliest", "retry": {"min": "200ms", "max": "5s"},
      "dead_letter": {"topic": "billing/invoice/failed/v1/${topic(5)}", "max_attempts": 2}})"},
    {"streams/delivery/parcels/subscriptions/archive", R"({
      "type": "failover", "start": "earliest"})"},

    {"views/temperatures",
     R"({"spec": "map ?depot/chiller/measured/v1/ to board/temperature/updated/v1/<path(4)>)"
     R"( as <value(/celsius)>", "within": "board/>"})"},

    // The scanners and the gates are left for discovery to find.
    {"events/van-located-v1", R"({
      "template": "delivery/van/located/v1/{depot}/{vanId}", "owner": "fleet", "enforce": "warn",
      "description": "A van has reported where it is. Version 2 adds its speed.",
      "levels": {"depot": {"enum": ["oslo", "porto", "rotterdam"]},
        "vanId": {"pattern": "van-[0-9]{2}"}},
      "schema": {"type": "object", "required": ["lat", "lon"],
        "properties": {"lat": {"type": "number"}, "lon": {"type": "number"}}}})"},
    {"events/van-located-v2", R"({
      "template": "delivery/van/located/v2/{depot}/{vanId}", "owner": "fleet", "enforce": "reject",
      "description": "A van has reported where it is, and how fast it goes.",
      "levels": {"depot": {"enum": ["oslo", "porto", "rotterdam"]},
        "vanId": {"pattern": "van-[0-9]{2}"}},
      "schema": {"type": "object", "required": ["position", "kmh"],
        "properties": {"position": {"type": "object", "required": ["lat", "lon"]},
          "kmh": {"type": "integer", "minimum": 0}}}})"},
    {"events/parcel-delivered", R"({
      "template": "delivery/parcel/delivered/v1/{depot}/{parcelId}", "owner": "billing",
      "description": "A parcel has reached its recipient.", "enforce": "reject",
      "levels": {"depot": {"enum": ["oslo", "porto", "rotterdam"]},
        "parcelId": {"type": "integer"}},
      "schema": {"type": "object", "required": ["cents", "signed"],
        "properties": {"cents": {"type": ["integer", "null"]}, "signed": {"type": "boolean"}}}})"},
    {"events/chiller-measured", R"({
      "template": "depot/chiller/measured/v1/{depot}/{chillerId}", "owner": "facilities",
      "description": "A cold room has been measured."})"},
};

constexpr std::pair<const char*, const char*> kProfileOfUser[] = {
    {"vans", "van"}, {"depots", "depot"}, {"gates", "gate"}, {"office", "office"}};

Result<> put(remote::Connection& admin, const std::string& path, const std::string& body) {
  Result<remote::Reply> reply = admin.send("PUT", "/v1/" + path, body);
  if (!reply) return reply.error();
  if (reply->status / 100 == 2) return {};
  return Error{fmt::format("the demo's {} was refused: {}", path, reply->body)};
}

}  // namespace

Result<> provision(remote::Connection& admin, const std::string& password) {
  for (const auto& [path, body] : kResources) {
    if (Result<> done = put(admin, path, body); !done) return done;
  }
  for (const auto& [user, profile] : kProfileOfUser) {
    Result<> done = put(admin, fmt::format("users/{}", user),
                        fmt::format(R"({{"profile": "{}", "password": "{}"}})", profile, password));
    if (!done) return done;
  }
  return {};
}

}  // namespace switchyard::demo
