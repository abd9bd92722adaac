// One mesh link's part in keeping retained values equal: what it tells the far site of its filters,
// and how far it has sent the site's records. The links' thread only.
//
// After a cut it goes on where it was. After a restart or a change of rules at either end it sends
// every record again, and the far site passes over those that it knows.
#pragma once

#include "control/links/endpoints/retained_table.h"

namespace switchyard::links {

class MeshRetainedSync {
 public:
  MeshRetainedSync(Site& site, LinkEndpoint& endpoint);

  // Until the far site says what its filters are, they are taken to let everything cross.
  void assume_open_scope();
  void note_rules_changed();
  void begin(bool far_site_syncs);
  void end();

  bool far_site_syncs() const { return far_site_syncs_; }
  bool exports(Bytes topic) const;
  bool imports(Bytes topic) const;
  Number delivered() const { return delivered_; }
  // On a new link the spool waits until the far site has read its own retained values, which may be
  // newer.
  bool holds_spool() const { return far_site_syncs_ && is_new_; }

  // The bodies of `scope` and `ready` frames. The first two are false for one that is malformed.
  bool on_scope(Bytes body);
  bool on_ready(Bytes body);
  std::optional<std::string> take_ready_to_send();

  // Gives `send` the bodies of the next `value` frames. True when there is more to do at once.
  bool pump(const std::function<void(Bytes)>& send);
  // The far site has acknowledged `count` frames, of the `sent` that it has been sent.
  void note_counts(std::uint64_t count, std::uint64_t sent);

 private:
  struct Checkpoint {
    std::uint64_t frames = 0;  // Once this many are acknowledged, `record` is delivered.
    Number record = 0;
  };

  void start_again();

  Site& site_;
  LinkEndpoint& endpoint_;
  std::optional<LinkAcl> far_scope_;
  bool is_new_ = true;
  std::uint64_t scan_;
  std::uint64_t epoch_;
  std::uint64_t far_epoch_ = 0;
  Number cursor_ = 0;
  Number delivered_ = 0;
  Number resends_until_ = 0;  // Up to here, a record goes even if this link has carried it.

  // On this connection.
  bool far_site_syncs_ = false;
  bool has_scope_ = false;
  bool is_far_site_ready_ = false;
  std::uint64_t sent_epoch_ = 0;
  std::optional<Checkpoint> checkpoint_;
};

}  // namespace switchyard::links
