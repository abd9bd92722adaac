// Creates and removes a site's endpoints, and gives each its turn. After a SpoolFailure, which any
// call may throw, it must be destroyed with its store. The links' thread only.
#pragma once

#include "control/links/endpoints/accepted_endpoint.h"
#include "control/links/endpoints/site.h"
#include "control/links/registry.h"

namespace switchyard::links {

class EndpointLoop {
 public:
  EndpointLoop(LinkContext& context, LinkStore& store, const LinkSnapshot& snapshot);
  EndpointLoop(const EndpointLoop&) = delete;
  EndpointLoop& operator=(const EndpointLoop&) = delete;
  ~EndpointLoop();

  void configure(const LinkSnapshot& snapshot);
  // Removes a link that dialled in. False when there is none of that name.
  bool forget(const std::string& name);

  // Call it only while the store is not busy. What a turn has to send leaves at the start of the
  // next, once its commit is durable. Returns how long the thread may sleep.
  Duration run_once(const std::vector<TunnelPiece>& pieces);
  void add_poll_entries(std::vector<pollfd>& entries) const;
  // Ask after arming the doorbell.
  bool has_news() const;

  // Whether there is no link, and nothing left to deliver.
  bool is_unused() const;
  // The next turns wait briefly for acknowledgements, and disconnect. If the loop is unused, they
  // end the local session.
  void stop();
  bool is_stopping() const { return site_.is_stopping; }
  bool ends_session() const { return ends_session_; }
  bool has_stopped() const { return has_closed_ && closing_.empty(); }

  std::vector<LinkReport> reports() const;
  LinkStore& store() { return site_.store; }

 private:
  struct ClosingConnection {
    std::unique_ptr<LinkConnection> connection;
    Instant deadline;
  };

  bool has_survey() const { return survey_ != nullptr && survey_->shards_left == 0; }
  bool is_watching() const;
  Instant next_allowed_run(Instant began) const;
  void remove(EndpointId id, bool is_deleted);
  void close_gracefully(std::unique_ptr<LinkConnection> connection);
  void flush();
  bool awaits_brokers() const;
  void flush_closing();
  void on_tunnel_data(const TunnelPiece& piece);
  const char* accept(const TunnelPiece& piece);
  void follow_rules();
  void follow_subscriptions();
  void refresh_routing();
  void renew_gate();

  Site site_;
  std::map<EndpointId, std::shared_ptr<const Link>> links_;
  std::map<EndpointId, AcceptedEndpoint*> accepted_;
  std::vector<ClosingConnection> closing_;
  std::shared_ptr<const access::AclSnapshot> acl_snapshot_;
  std::shared_ptr<const FilterSurvey> survey_;
  Instant survey_began_;
  Instant next_survey_;
  Instant next_refresh_;
  std::uint64_t configured_refresh_ = 0;
  Instant stop_deadline_;
  bool owes_flush_ = false;
  bool ends_session_ = false;
  bool has_closed_ = false;
  bool has_gate_ = false;
  bool owes_survey_ = true;
  bool has_surveyed_ = false;
};

}  // namespace switchyard::links
