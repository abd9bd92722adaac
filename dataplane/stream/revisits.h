// Reads behind a partition's head: for payloads that were not kept, and for the messages of keys
// that were parked. The owner's thread only.
#pragma once

#include "dataplane/stream/feeder.h"

namespace switchyard::stream {

class Revisits {
 public:
  Revisits(Context& context, Ledger& ledger, Feeder& feeder)
      : context_(context), ledger_(ledger), feeder_(feeder) {}

  bool is_reading() const { return is_rereading_ || is_sweeping_; }
  bool is_rereading() const { return is_rereading_; }
  Instant next_deadline() const;

  // False if another payload is being read.
  bool ask_for(const Pending& pending);
  void plan_sweep();
  void receive(const Fetch& fetch, const log::Reading& reading, SourceState state);
  // Retention has taken all before `first`.
  void note_first(SourceId partition, std::uint64_t first);

 private:
  void ask(SourceId source, const Spot& from, Fetch::Purpose purpose);
  void restore_payloads(const Fetch& fetch, const log::Reading& reading, bool is_readable);
  void sweep(const Fetch& fetch, const log::Reading& reading);
  void move_on(Chain& chain, const Spot& to);

  Context& context_;
  Ledger& ledger_;
  Feeder& feeder_;
  Instant sweeps_resume_;
  bool is_rereading_ = false;
  bool is_sweeping_ = false;
};

}  // namespace switchyard::stream
