// Brings back what the last run left, and lets the shard serve once every shard has done so. One
// shard's thread only.
#pragma once

#include <unordered_map>

#include "dataplane/durable/estate.h"
#include "dataplane/session/session.h"
#include "dataplane/session/wire_filter.h"
#include "dataplane/shard/view_survey.h"

namespace switchyard {

class Shard;

class Recovery {
 public:
  explicit Recovery(Shard& shard) : shard_(shard) {}

  // Once, when the shard is otherwise whole.
  void load(durable::Share& share);
  bool is_over() const { return stage_ == Stage::over; }
  // Whether every shard has its reference topics again.
  bool has_rebuilt_views() const;
  // Whether all that is left is to hear from the other nodes.
  bool has_restored() const;
  // `is_orphan` says that the session's user has been deleted.
  access::AclContext acl_of(const durable::StoredSession& stored, bool& is_orphan) const;

  std::size_t advance() { return is_over() ? 0 : step(); }
  // Ask after arming the doorbell.
  bool has_news() const;

 private:
  enum class Stage : std::uint8_t {
    settling,    // Its routes are reaching the trie, and a new generation the disk.
    gathering,   // The other shards are doing the same.
    rebuilding,  // Its retained sources are going through their views.
    waiting,     // For the other shards to finish that.
    clearing,    // The first shard is dropping the old generation.
    over,
  };

  void load_session(const durable::StoredSession& stored);
  void load_queue(Session& session, const durable::StoredSession& stored);
  Message message_of(const durable::SharedLetter& letter);
  std::size_t step();
  bool has_settled();
  bool may_serve() const;
  void begin_serving();

  Shard& shard_;
  Stage stage_ = Stage::settling;
  ViewSurvey survey_;
  bool is_new_generation_ = false;
  std::vector<RouteId> groups_;      // Whose owner has yet to answer.
  std::vector<SessionId> orphaned_;  // Their user has been deleted.
  std::vector<SessionId> sessions_;
  std::vector<log::Log*> unused_;
  std::unordered_map<const durable::Letter*, Message> messages_;
};

}  // namespace switchyard
