// Runs the links whenever this node leads their log: it loads the store, takes in any links.db, and
// starts and stops the `EndpointLoop`. At other times it passes all to the node that does lead. It
// has no thread or clock of its own, so the simulator can run it. The links' thread only.
#pragma once

#include "control/links/endpoint_loop.h"
#include "control/links/migration/import.h"

namespace switchyard::links {

class LinkRunner {
 public:
  // It throws if the data folder has a links.db that it cannot read.
  LinkRunner(LinkContext& context, std::shared_ptr<const LinkSnapshot> snapshot);

  void configure(std::shared_ptr<const LinkSnapshot> snapshot);
  // Removes a link that dialled in, if the links are running.
  void forget(const std::string& name);
  // Whether the last such removal is on disk.
  bool has_forgotten() const { return store_ == nullptr || store_->has_stored(awaited_commit_); }
  // The links then come to rest in the next few turns.
  void stop();
  bool has_stopped() const { return stop_deadline_ && store_ == nullptr; }

  // Returns how long the thread may sleep.
  Duration run_once();
  void add_poll_entries(std::vector<pollfd>& entries) const;
  // Ask after arming the doorbell.
  bool has_news() const;
  // The local endpoint comes first, if the links are running.
  std::vector<LinkReport> reports() const;

 private:
  bool takes_input() const;
  Duration take_turn();
  void follow_term(bool must_rest);
  void take_input();
  Duration stand_by();
  void send_own_import();
  bool advance_imports();
  Duration run_loop(bool must_rest);
  bool needs_loop();
  void shut();
  void fail(const std::string& cause);

  LinkContext& context_;
  std::shared_ptr<const LinkSnapshot> snapshot_;
  LinkLogState state_;
  Instant now_;
  std::unique_ptr<LinkStore> store_;
  std::unique_ptr<EndpointLoop> loop_;
  std::vector<TunnelPiece> pieces_;

  std::unique_ptr<ImportSource> own_import_;
  Instant next_import_;                            // When to send its piece to the host again.
  std::map<std::uint8_t, ImportPiece> imports_;    // By node, of which 0 is this one.
  std::map<std::uint8_t, std::uint64_t> storing_;  // The names of those in the last commit.
  Instant imports_end_;                            // Until then, another piece is likely.

  std::string failure_;
  std::vector<LinkReport> last_reports_;  // As of that failure.
  Instant next_attempt_;
  std::optional<Instant> stop_deadline_;
  std::uint64_t awaited_commit_ = 0;
  std::uint64_t released_term_ = 0;
  bool may_have_session_ = true;
};

}  // namespace switchyard::links
