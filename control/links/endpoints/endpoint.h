// This site's end of a mesh link, of a bridge, or of the session with the local broker, with its
// spool. The links' thread only.
//
// A turn is `poll`, the store's commit, and then `flush`. So nothing is sent or acknowledged
// before it is on disk.
#pragma once

#include "control/links/connection/connection.h"
#include "control/links/endpoints/in_flight.h"
#include "control/links/endpoints/report.h"
#include "control/links/routing/envelope.h"
#include "control/links/spool/store.h"

namespace switchyard::links {

class Site;

class LinkEndpoint {
 public:
  // How much is accepted from far ends that ignore backpressure.
  static constexpr std::uint64_t kFloodBytes = 1024 * kMiB;

  LinkEndpoint(Site& site, EndpointId id, std::string name, std::uint64_t spool_size);
  LinkEndpoint(const LinkEndpoint&) = delete;
  LinkEndpoint& operator=(const LinkEndpoint&) = delete;
  virtual ~LinkEndpoint() = default;

  EndpointId id() const { return id_; }
  const std::string& name() const { return name_; }
  LinkCounts& counts() { return counts_; }
  const Spool::Stats& spool() const { return spool_.stats(); }
  bool is_up() const { return is_up_; }
  bool is_full() const { return is_full_; }
  // Whether every message up to `number` is done with on this connection.
  bool has_settled(Number number) const;
  bool awaits_acknowledgements() const { return !in_flight_.empty(); }
  virtual LinkReport report() const;

  // Spools a message at QoS 1 or 2, and sends one of any QoS if it can. `bytes` is the encoded
  // envelope. The message has already been acknowledged, so even a full spool takes it.
  void offer(const LinkEnvelope& envelope, Bytes bytes);
  bool spools(const LinkEnvelope& envelope) const;
  // Sends spooled messages, then retained values. True when there is more to do at once.
  bool pump();

  // Tells the routing when the spool has become full, or has room again.
  void update_fullness();
  // The spool's size, without the messages that are set aside.
  std::uint64_t sendable_bytes() const {
    return spool().bytes - std::min(spool().bytes, set_aside_bytes_);
  }
  // Call after a message from this endpoint has been spooled for `onward`.
  void note_forwarded_to(const LinkEndpoint& onward);
  // The far end's limit, once it is known.
  virtual std::size_t largest_message() const { return kLargestMessage; }

  virtual bool exports_retained(Bytes topic) const = 0;
  virtual bool imports_retained(Bytes topic) const = 0;
  // Identifies this endpoint in a retained record's `covered_by`.
  virtual std::uint64_t sync_token() const { return id_; }
  // The number up to which the far end has had the retained records.
  virtual Number retained_delivered() const = 0;
  bool has_room_for_records() const;

  // Reads from the connection, and runs the timers.
  virtual void poll() = 0;
  virtual void flush() = 0;
  virtual pollfd poll_entry() const { return {-1, 0, 0}; }
  // Called after each refresh of the routing.
  virtual void follow_routing() {}
  // Returns the connection, which has yet to be flushed, or null. With `is_deleted`, the far end is
  // told to forget the link.
  virtual std::unique_ptr<LinkConnection> close(bool is_deleted) = 0;

 protected:
  // The spool pauses with kWindowBytes in flight, and QoS 0 is dropped with kMostPendingBytes
  // pending in all. So neither starves the other.
  static constexpr std::size_t kWindowBytes = 2 * kMiB;
  static constexpr std::size_t kMostPendingBytes = 8 * kMiB;

  // Call these only while the endpoint is up. A message at QoS 0 has the number 0.
  virtual std::size_t pending_bytes() const = 0;
  virtual bool has_window_for(Number number) const = 0;
  virtual void transmit(const LinkEnvelope& envelope, Number number, bool is_repeat) = 0;
  virtual bool pump_retained() = 0;
  virtual bool is_mqtt() const = 0;
  virtual bool has_answered() const = 0;

  // Backpressure: whether the far end must wait, because its messages overflow other spools.
  bool is_throttled();
  // Whether the far end has ignored backpressure for so long that it must be cut off.
  bool is_flooding() const;
  bool overflows_by(std::uint64_t margin) const;

  // Takes a message that is in flight off the spool, as sent or else as dropped.
  void settle(Number number, std::optional<Drop> cause = {});
  // For a message in flight whose PUBREC has come.
  void release(InFlight::Message& message);
  // Stops sending a message, and leaves it in the spool for the next connection.
  void set_aside(Number number);
  bool has_set_aside() const { return set_aside_bytes_ != 0; }
  void mark_up();
  // An empty reason means a deliberate disconnection.
  void mark_down(const std::string& reason);
  void note_error(const std::string& error);

  Site& site_;
  std::uint64_t spool_size_;
  InFlight in_flight_;

 private:
  bool can_send(Number number) const;
  void append(const LinkEnvelope& envelope, Bytes bytes);
  bool pump_spool();
  void note_sent(const SpooledMessage& spooled);
  void send_spooled(const SpooledMessage& spooled);

  const EndpointId id_;
  const std::string name_;
  LinkCounts& counts_;
  Spool& spool_;
  Number sent_ = 0;       // The last sent on this connection.
  Number ever_sent_ = 0;  // The last that any connection may have sent.
  std::size_t in_flight_bytes_ = 0;
  std::uint64_t set_aside_bytes_ = 0;
  std::set<EndpointId> overflowing_;  // Spools that this endpoint's messages overflow.
  bool is_up_ = false;
  bool is_full_ = false;
  std::optional<WallTime> since_;
  std::string error_;
};

}  // namespace switchyard::links
