// A border to another Switchyard: the conversation, which is the same whichever side dialled. The
// links' thread only.
//
// After a break, all that was not acknowledged is sent again, and the far site knows the copies by
// their stamps. The far site's wants stay in force meanwhile, and over a restart: they are what
// fills the spool.
#pragma once

#include <deque>

#include "control/mesh/border.h"
#include "control/mesh/frames.h"

namespace switchyard::mesh {

class SiteBorder : public Border {
 public:
  void follow_routing() override { owes_wants_ = true; }

 protected:
  SiteBorder(Site& site, BorderId id, std::string name, std::uint64_t spool_size);

  // Once hellos have been exchanged.
  void begin(SiteId far_site);
  void end(const std::string& reason);
  // These two throw a LinkFailure. The first takes the next bytes of the stream.
  void take_stream(Bytes bytes);
  void speak();
  // A frame before `begin`, or a farewell.
  virtual void take_greeting(const SiteFrame& frame) = 0;

  std::string output_;  // Frames.

 private:
  struct Unacknowledged {
    Number number;  // 0 for what is not in the spool.
    std::size_t size;
  };

  std::size_t pending_bytes() const override { return unacknowledged_bytes_; }
  bool has_window_for(Number /*number*/) const override { return true; }
  void transmit(const Envelope& envelope, Number number, bool is_repeat) override;

  void send_counted(FrameType type, Bytes body, Number number);
  void send_wants();
  void take_frame(const SiteFrame& frame);
  void take_wants(Bytes body);
  void hear(const Want& want, const Path& path);
  void take_count(Bytes body);

  std::string input_;
  std::deque<Unacknowledged> unacknowledged_;
  std::size_t unacknowledged_bytes_ = 0;
  // In frames, on this connection.
  std::uint64_t acknowledged_ = 0;
  std::uint64_t taken_ = 0;
  std::uint64_t told_taken_ = 0;
  std::optional<Wants> offered_;
  bool owes_wants_ = false;
  Instant last_heard_;
  Instant last_beat_;
};

}  // namespace switchyard::mesh
