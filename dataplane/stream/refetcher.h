// Reads again what lies before a partition's head: payloads that were evicted, and the messages of
// parked keys. The owning shard's thread only.
#pragma once

#include "dataplane/stream/fetcher.h"

namespace switchyard::stream {

class Refetcher {
 public:
  Refetcher(Context& context, PendingSet& pending_set, Fetcher& fetcher)
      : context_(context), pending_set_(pending_set), fetcher_(fetcher) {}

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
  void ask(SourceId source, const LogLocation& from, Fetch::Purpose purpose);
  void restore_payloads(const Fetch& fetch, const log::Reading& reading, bool is_readable);
  void sweep(const Fetch& fetch, const log::Reading& reading);
  void move_on(Chain& chain, const LogLocation& to);

  Context& context_;
  PendingSet& pending_set_;
  Fetcher& fetcher_;
  Instant sweeps_resume_;
  bool is_rereading_ = false;
  bool is_sweeping_ = false;
};

}  // namespace switchyard::stream
