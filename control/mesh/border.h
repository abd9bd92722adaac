// One way out of this site and into it, with its spool: what links, bridges and the border to the
// broker's own clients have in common. The links' thread only.
//
// A turn is `tend`, the depot's commit, and then `flush`. So nothing is sent or acknowledged before
// what it rests on is on disk.
#pragma once

#include "control/mesh/depot.h"
#include "control/mesh/envelope.h"
#include "control/mesh/line.h"
#include "control/mesh/report.h"

namespace switchyard::mesh {

class Site;

class Border {
 public:
  using Number = Depot::Number;

  Border(Site& site, BorderId id, std::string name, std::uint64_t spool_size);
  Border(const Border&) = delete;
  Border& operator=(const Border&) = delete;
  virtual ~Border();

  BorderId id() const { return id_; }
  const std::string& name() const { return name_; }
  LinkCounts& counts() { return counts_; }
  const Depot::Extent& spool() const { return spool_; }
  bool is_up() const { return is_up_; }
  bool awaits_acknowledgements() const { return !flights_.empty(); }
  virtual LinkReport report() const;

  // Spools a message at QoS 1 or 2, and sends any if it can. `bytes` is the envelope, encoded.
  void offer(const Envelope& envelope, Bytes bytes);
  // Sends from the spool. True when there is more to do at once.
  bool pump();

  // Reads, and sees to its timers.
  virtual void tend() = 0;
  virtual void flush() = 0;
  virtual pollfd awaited() const { return {-1, 0, 0}; }
  // After the routing has been refreshed.
  virtual void follow_routing() {}
  // Ends the connection, and gives a line that has yet to be flushed, or null. If it is for good,
  // the far end is told to forget the link.
  virtual std::unique_ptr<Line> leave(bool is_for_good) = 0;

 protected:
  // The spool waits while the first is in flight from it, and QoS 0 is dropped while the second is
  // pending in all. So neither starves the other.
  static constexpr std::size_t kWindowBytes = 2 * kMiB;
  static constexpr std::size_t kMostPendingBytes = 8 * kMiB;

  struct Flight {
    std::size_t size = 0;
    bool is_released = false;
  };

  // These need a border that is up. The number of a message at QoS 0 is 0.
  virtual std::size_t pending_bytes() const = 0;
  virtual bool has_window_for(Number number) const = 0;
  virtual void transmit(const Envelope& envelope, Number number, bool is_repeat) = 0;

  // Takes a message that is in flight off the spool, as sent or else as dropped.
  void settle(Number number, std::optional<Drop> cause = {});
  void go_up();
  // An empty reason is for what was meant.
  void go_down(const std::string& reason);
  void note_error(const std::string& error);

  Site& site_;
  std::uint64_t spool_size_;
  std::map<Number, Flight> flights_;

 private:
  bool can_launch(Number number) const;
  void launch(const Depot::Parcel& parcel);

  const BorderId id_;
  const std::string name_;
  LinkCounts& counts_;
  Depot::Extent spool_;
  Number launched_ = 0;       // On this connection.
  Number ever_launched_ = 0;  // As far as is known.
  std::size_t flying_bytes_ = 0;
  bool is_up_ = false;
  bool is_overflowing_ = false;
  std::optional<WallTime> since_;
  std::string error_;
};

}  // namespace switchyard::mesh
