#include "control/links/endpoints/mesh_retained_sync.h"

#include "control/links/connection/frames.h"
#include "control/links/endpoints/site.h"

namespace switchyard::links {

MeshRetainedSync::MeshRetainedSync(Site& site, LinkEndpoint& endpoint)
    : site_(site), endpoint_(endpoint),
      far_scope_(decode_scope(site.store.metadata(endpoint.id(), MetaKind::scope)[""])),
      is_new_(!far_scope_), scan_(site.watch.request_scan()),
      epoch_(site.context.environment.random()) {}

void MeshRetainedSync::assume_open_scope() {
  if (!far_scope_) far_scope_.emplace();
}

void MeshRetainedSync::note_rules_changed() {
  scan_ = site_.watch.request_scan();
  epoch_ = site_.context.environment.random();
  start_again();
}

void MeshRetainedSync::start_again() {
  cursor_ = delivered_ = 0;
  resends_until_ = site_.retained.last_number();
  checkpoint_.reset();
}

void MeshRetainedSync::begin(bool far_site_syncs) {
  far_site_syncs_ = far_site_syncs;
  if (far_site_syncs) return;
  far_scope_.reset();
  site_.store.erase_all(endpoint_.id(), MetaKind::scope);
}

void MeshRetainedSync::end() {
  has_scope_ = is_far_site_ready_ = false;
  sent_epoch_ = 0;
  cursor_ = delivered_;
  checkpoint_.reset();
}

bool MeshRetainedSync::exports(Bytes topic) const {
  return far_scope_ && far_scope_->inbound.allows(topic) &&
         site_.routing.acl(endpoint_.id()).may_export(topic);
}

bool MeshRetainedSync::imports(Bytes topic) const {
  return far_scope_ && far_scope_->outbound.allows(topic) &&
         site_.routing.acl(endpoint_.id()).may_import(topic);
}

bool MeshRetainedSync::on_scope(Bytes body) {
  std::optional<LinkAcl> scope = decode_scope(body);
  if (!scope) return false;
  if (!far_scope_ || encode_scope(*far_scope_) != body) scan_ = site_.watch.request_scan();
  far_scope_ = std::move(scope);
  has_scope_ = true;
  site_.store.put(endpoint_.id(), MetaKind::scope, {}, body);
  return true;
}

bool MeshRetainedSync::on_ready(Bytes body) {
  mqtt::Reader reader(body);
  const std::uint64_t epoch = take_u64(reader);
  if (!reader.ok() || !has_scope_) return false;
  if (std::exchange(far_epoch_, epoch) != epoch) start_again();
  is_far_site_ready_ = true;
  is_new_ = false;
  return true;
}

std::optional<std::string> MeshRetainedSync::take_ready_to_send() {
  if (!has_scope_ || sent_epoch_ == epoch_ || !site_.watch.has_scanned(scan_)) return std::nullopt;
  mqtt::Writer body;
  put_u64(body, sent_epoch_ = epoch_);
  return body.bytes();
}

bool MeshRetainedSync::pump(const std::function<void(Bytes)>& send) {
  if (!is_far_site_ready_ || cursor_ == site_.retained.last_number() ||
      !endpoint_.has_room_for_records())
    return false;
  for (const RetainedRecord& record : site_.retained.take_after(cursor_)) {
    const bool is_covered = record.number > resends_until_ && record.is_covered_by(endpoint_.id());
    if (is_covered || !exports(record.topic)) continue;
    std::string scratch;
    send(record.value_at(site_.wall, scratch).encode());
  }
  return true;
}

void MeshRetainedSync::note_counts(std::uint64_t count, std::uint64_t sent) {
  if (!checkpoint_) checkpoint_ = {sent, cursor_};
  if (count >= checkpoint_->frames) delivered_ = std::exchange(checkpoint_, {})->record;
}

}  // namespace switchyard::links
