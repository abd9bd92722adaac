// The links' file: their spools, and all that must agree with those after a crash. It is a SQLite
// database, in which all changes since the last `commit` stand or fall together. One thread.
#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <stdexcept>

#include "control/mesh/routing.h"
#include "dataplane/base/time.h"

struct sqlite3;
struct sqlite3_stmt;

namespace switchyard::mesh {

// Any call may throw it. What is in memory is then ahead of the file, and must be read anew.
struct DepotFailure : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// The numbers are stored.
enum class Fact : std::uint8_t {
  site = 1,        // The id of the site behind the border, which for `kHome` is this one.
  seen = 2,        // A block of `Seen`.
  want = 3,        // One that the far site has, with its path.
  filter = 4,      // One that the border's MQTT session may have.
  unreleased = 5,  // The packet id of a QoS 2 message that has been taken.
  session = 6,     // That the border has had an MQTT session.
  visitor = 7,     // Who dialled in.
};

class Depot {
 public:
  static constexpr int kFormat = 1;
  static constexpr const char* kFile = "links.db";

  using Number = std::uint64_t;  // A message's place in its spool, from 1.
  struct Parcel {
    Number number = 0;
    WallTime taken;
    bool is_released = false;  // Its PUBREC has come.
    bool is_sound = true;      // By its checksum.
    Bytes bytes;
  };
  struct Extent {
    Number last = 0;
    std::uint64_t messages = 0;
    std::uint64_t bytes = 0;
  };

  // Makes the file if it is missing, and refuses one of a newer format.
  explicit Depot(const std::filesystem::path& path);
  // Of a file that is not open.
  static void destroy(const std::filesystem::path& path);

  void commit();

  void put(BorderId border, Fact kind, Bytes name, Bytes value = {});
  void erase(BorderId border, Fact kind, Bytes name);
  void erase_all(BorderId border, Fact kind);
  std::map<std::string, std::string> facts(BorderId border, Fact kind);
  // Those that have a fact or a message.
  std::set<BorderId> borders();
  void erase_border(BorderId border);

  void append(BorderId border, const Parcel& parcel);
  void release(BorderId border, Number number);
  void remove(BorderId border, Number number);
  // Until `visit` gives false, which it then gives too. `visit` may remove what it is shown.
  bool scan(BorderId border, Number after, const std::function<bool(const Parcel&)>& visit);
  Extent extent(BorderId border);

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

  const std::string path_;
  std::unique_ptr<sqlite3, Closer> database_;
  std::map<const char*, std::unique_ptr<sqlite3_stmt, Closer>> statements_;  // By their literals.
  bool is_writing_ = false;
};

}  // namespace switchyard::mesh
