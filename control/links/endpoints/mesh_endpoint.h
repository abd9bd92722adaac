// An endpoint to another Switchyard: the part of the protocol that is the same whichever side
// dialled. The links' thread only.
//
// After a reconnection, all that was not acknowledged is sent again, and the far site drops
// duplicates by their ids. Its interests stay in force meanwhile, even over a restart, and decide
// what is spooled.
#pragma once

#include <boost/circular_buffer.hpp>

#include "control/links/connection/frames.h"
#include "control/links/endpoints/endpoint.h"
#include "control/links/endpoints/mesh_retained_sync.h"

namespace switchyard::links {

class MeshEndpoint : public LinkEndpoint {
 public:
  void follow_routing() override { owes_interests_ = true; }
  bool exports_retained(Bytes topic) const override { return retained_.exports(topic); }
  bool imports_retained(Bytes topic) const override { return retained_.imports(topic); }
  Number retained_delivered() const override { return retained_.delivered(); }

  // Makes the link's next endpoint treat its far end as a new site.
  static void forget_far_site(LinkStore& store, EndpointId id);

 protected:
  MeshEndpoint(Site& site, EndpointId id, std::string name, std::uint64_t spool_size);

  // Until a far site first sends its interests, it is assumed to want everything.
  void assume_full_interest();
  // Once hellos have been exchanged.
  void begin(const Hello& far_hello);
  void end(const std::string& reason);
  // These two throw a LinkFailure. The first takes the next bytes of the stream.
  void on_bytes(Bytes bytes);
  void send_control_frames();
  // A frame before `begin`, or a `deleted` frame.
  virtual void on_greeting(const SiteFrame& frame) = 0;

  std::string output_;  // Frames.
  MeshRetainedSync retained_;

 private:
  struct Unacknowledged {
    Number number;  // 0 for what is not in the spool.
    std::size_t size;
  };

  std::size_t pending_bytes() const override { return unacknowledged_bytes_; }
  bool has_window_for(Number /*number*/) const override { return !retained_.holds_spool(); }
  void transmit(const LinkEnvelope& envelope, Number number, bool is_repeat) override;
  bool pump_retained() override;
  bool is_mqtt() const override { return false; }
  bool has_answered() const override {
    return first_interests_ != 0 && acknowledged_ >= first_interests_;
  }

  void send_counted(FrameType type, Bytes body, Number number);
  // The caller then appends the body to the output.
  void begin_counted(FrameType type, std::size_t body_size, Number number);
  void send_interests();
  bool may_acknowledge();
  void on_frame(const SiteFrame& frame);
  void on_interests(Bytes body);
  void set_interest(const Interest& interest, const Path& path);
  void on_ack(Bytes body);

  SiteId far_site_ = 0;
  std::string input_;
  boost::circular_buffer<Unacknowledged> unacknowledged_;
  std::size_t unacknowledged_bytes_ = 0;
  // In frames, on this connection.
  std::uint64_t acknowledged_ = 0;
  std::uint64_t taken_ = 0;
  std::uint64_t reported_taken_ = 0;
  std::uint64_t first_interests_ = 0;  // That frame's position among those sent.
  // The refresh that puts the far site's first interests in force, and how long it is awaited.
  std::uint64_t awaited_refresh_ = 0;
  Instant awaited_until_;
  std::optional<Interests> advertised_;
  bool owes_interests_ = false;
  Instant last_heard_;
  Instant last_heartbeat_;
};

}  // namespace switchyard::links
