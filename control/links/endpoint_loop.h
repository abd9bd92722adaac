// Creates and removes a site's endpoints, and gives each its turn. After a SpoolFailure, which any
// call may throw, it must be destroyed and created again. The links' thread only.
#pragma once

#include "control/links/endpoints/accepted_endpoint.h"
#include "control/links/endpoints/site.h"
#include "control/links/registry.h"

namespace switchyard::links {

class EndpointLoop {
 public:
  EndpointLoop(LinkContext& context, const LinkSnapshot& snapshot);
  EndpointLoop(const EndpointLoop&) = delete;
  EndpointLoop& operator=(const EndpointLoop&) = delete;
  ~EndpointLoop();

  void configure(const LinkSnapshot& snapshot);
  // Removes a link that dialled in. False when there is none of that name.
  bool forget(const std::string& name);

  // Returns how long the thread may sleep.
  Duration run_once(const std::vector<TunnelPiece>& pieces);
  void add_poll_entries(std::vector<pollfd>& entries) const;
  // Ask after arming the doorbell.
  bool has_news() const { return has_survey() || (is_watching() && site_.watch.has_news()); }

  // Whether there is no link, and nothing left to deliver.
  bool is_unused() const;
  // Waits briefly for acknowledgements, and disconnects. If unused, it ends the local session.
  void finish();

  std::vector<LinkReport> reports() const;
  SpoolDb& db() { return site_.db; }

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
  bool has_gate_ = false;
  bool owes_survey_ = true;
  bool has_surveyed_ = false;
};

}  // namespace switchyard::links
