// links.db: the spools, and the state that must agree with them after a crash. It is a SQLite
// database, and all changes since the last `commit` are one transaction. One thread.
#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <stdexcept>

#include "control/links/routing/routing.h"
#include "dataplane/base/time.h"

struct sqlite3;
struct sqlite3_stmt;

namespace switchyard::links {

// Any call may throw this. Memory is then ahead of the file, and must be loaded again.
struct SpoolFailure : std::runtime_error {
  using std::runtime_error::runtime_error;

  bool is_damage = false;  // The file can be read, but is corrupt.
};

// The kinds of metadata in the table `fact`. The numbers are stored.
enum class MetaKind : std::uint8_t {
  site = 1,        // The far site's id, once it has sent its interests. For `kLocal`, our own.
  seen = 2,        // A block of `DuplicateFilter`.
  interest = 3,    // An interest of the far site, with its path.
  filter = 4,      // A subscription that the endpoint's MQTT session may have.
  unreleased = 5,  // The packet id of a received QoS 2 message, until its PUBREL.
  session = 6,     // The endpoint has had an MQTT session. The value counts those it lost.
  peer = 7,        // An `AcceptedPeer`.
  scope = 8,       // The far site's filters, for retained values.
  delivered = 9,   // The last retained record that a bridge's broker has acknowledged.
  too_many_retained = 10,  // A bridge's broker has too many values for another snapshot.
};

class SpoolDb {
 public:
  static constexpr int kFormat = 2;
  static constexpr const char* kFile = "links.db";
  static constexpr const char* kJournalFile = "links.db-wal";
  static constexpr const char* kRepairedFile = "links.db.repaired";  // Until it takes its place.

  using Number = std::uint64_t;  // A message's place in its spool, from 1.
  struct SpooledMessage {
    Number number = 0;
    WallTime taken;
    bool is_released = false;  // Its PUBREC has come.
    bool is_intact = true;     // By its checksum.
    Bytes bytes;
  };
  struct Stats {
    Number last = 0;
    std::uint64_t messages = 0;
    std::uint64_t bytes = 0;
  };

  enum class Access : std::uint8_t {
    durable,
    unsynced,   // Commits outlast the process, but not a power cut.
    untouched,  // Only to read. Nothing on disk changes.
  };
  // What is known of a retained topic. Each value or removal has a greater number than the last.
  struct Value {
    Bytes topic;
    Number number = 0;
    Bytes record;  // Empty if it fails its checksum.
  };
  using VisitValue = std::function<bool(const Value&)>;

  // Makes the file if it is missing, upgrades an older format, and refuses a newer one.
  explicit SpoolDb(const std::filesystem::path& path, Access access = Access::durable);
  // Deletes a file that is not open.
  static void destroy(const std::filesystem::path& path);

  void commit();
  // Pinning puts all that is committed in the main file, which then stays as it is, even through a
  // close, so that it can be copied. Later commits gather in the journal.
  void pin();
  void keep_pinned(bool is_pinned);

  // What is wrong with the file, as sentences. It reads all of it.
  std::vector<std::string> check();
  // Copies every intact row that can be reached.
  void salvage_into(SpoolDb& fresh);

  void put(EndpointId endpoint, MetaKind kind, Bytes name, Bytes value = {});
  void erase(EndpointId endpoint, MetaKind kind, Bytes name);
  void erase_all(EndpointId endpoint, MetaKind kind);
  std::map<std::string, std::string> metadata(EndpointId endpoint, MetaKind kind);
  // The unnamed value of that kind, as a number, or 0.
  std::uint64_t number(EndpointId endpoint, MetaKind kind);
  // The endpoints that have metadata or a message.
  std::set<EndpointId> endpoints();
  void erase_endpoint(EndpointId endpoint);

  void append(EndpointId endpoint, const SpooledMessage& spooled);
  void release(EndpointId endpoint, Number number);
  void remove(EndpointId endpoint, Number number);
  // Stops, and returns false, when `visit` does. `visit` may remove the message that it is given.
  bool scan(EndpointId endpoint, Number after,
            const std::function<bool(const SpooledMessage&)>& visit);
  Stats stats(EndpointId endpoint);

  void put_value(const Value& value);
  void erase_value(Bytes topic);
  // These visit as `scan` does, but `visit` may change no value. The last two go in order.
  void find_value(Bytes topic, const VisitValue& visit);
  bool scan_values(Number after, const VisitValue& visit);
  bool scan_values(Bytes after_topic, const VisitValue& visit);
  Number last_value_number();

 private:
  struct Closer {
    void operator()(sqlite3* database) const;
    void operator()(sqlite3_stmt* statement) const;
  };
  class Query;

  [[noreturn]] void fail() const;
  void run_script(const char* sql);
  template <typename... Values>
  void write(const char* sql, Values... values);
  void open(Access access);
  static SpooledMessage message_in(Query& row);
  static Value value_of(Query& row);
  static bool visit_values(Query& rows, const VisitValue& visit);

  const std::string path_;
  std::unique_ptr<sqlite3, Closer> database_;
  std::map<const char*, std::unique_ptr<sqlite3_stmt, Closer>> statements_;  // By their literals.
  std::uint64_t format_ = 0;
  bool is_writing_ = false;
};

}  // namespace switchyard::links
