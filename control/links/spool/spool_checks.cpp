// Checks and salvages links.db, for `storage verify` and `storage repair`.
#include <fmt/core.h>

#include <algorithm>

#include "control/links/routing/envelope.h"
#include "control/links/spool/spool_query.h"

namespace switchyard::links {
namespace {

// Returns the damage that `read` met, or an empty string.
template <typename Read>
std::string damage_in(Read read) {
  try {
    read();
    return {};
  } catch (const SpoolFailure& failure) {
    if (!failure.is_damage) throw;
    return failure.what();
  }
}

bool is_usable(const SpoolDb::SpooledMessage& spooled) {
  return spooled.is_intact && LinkEnvelope::decode(spooled.bytes);
}

constexpr const char* kEveryMessage =
    "SELECT number, taken, released, checksum, envelope, border FROM spool";

}  // namespace

std::vector<std::string> SpoolDb::check() {
  std::vector<std::string> faults;
  const auto count_damaged = [&](const char* sql, const char* what, auto is_intact) {
    std::size_t count = 0;
    for (Query rows(*this, sql); rows.next();) count += is_intact(rows) ? 0 : 1;
    if (count != 0)
      faults.push_back(fmt::format("{} that do not fit their checksums: {}", what, count));
  };
  const std::string damage = damage_in([&] {
    for (Query rows(*this, "PRAGMA integrity_check"); rows.next();) {
      if (rows.bytes(0) != "ok")
        std::ranges::replace(faults.emplace_back(rows.bytes(0)), '\n', ' ');
    }
    if (format_ >= 1)
      count_damaged(kEveryMessage, "spooled messages",
                    [](Query& row) { return is_usable(message_in(row)); });
    if (format_ >= 2)
      count_damaged("SELECT * FROM retained", "retained values",
                    [](Query& row) { return !value_of(row).record.empty(); });
  });
  if (!damage.empty()) faults.push_back(damage.substr(path_.size() + 2));
  return faults;
}

// A bad page ends a walk, so a table that has one is also walked from its other end.
void SpoolDb::salvage_into(SpoolDb& fresh) {
  const auto copy_rows = [&](const char* forwards, const char* backwards, auto copy) {
    for (const char* const sql : {forwards, backwards}) {
      const auto walk = [&] {
        for (Query rows(*this, sql); rows.next();) copy(rows);
      };
      if (damage_in(walk).empty()) break;
    }
  };
  copy_rows("SELECT * FROM fact", "SELECT * FROM fact ORDER BY border DESC, kind DESC, name DESC",
            [&](Query& row) {
              fresh.put(row.number(0), static_cast<MetaKind>(row.number(1)), row.bytes(2),
                        row.bytes(3));
            });
  copy_rows(
      kEveryMessage,
      "SELECT number, taken, released, checksum, envelope, border FROM spool ORDER BY rowid DESC",
      [&](Query& row) {
        const SpooledMessage spooled = message_in(row);
        if (!is_usable(spooled)) return;
        fresh.remove(row.number(5), spooled.number);
        fresh.append(row.number(5), spooled);
        if (spooled.is_released) fresh.release(row.number(5), spooled.number);
      });
  copy_rows("SELECT * FROM retained", "SELECT * FROM retained ORDER BY rowid DESC",
            [&](Query& row) {
              if (const Value value = value_of(row); !value.record.empty()) fresh.put_value(value);
            });
  fresh.commit();
}

}  // namespace switchyard::links
