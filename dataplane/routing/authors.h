// Turns a publisher into an `Author`, which can be stored and sent, and says what an author may do.
// A view needs this where a payload picks the first level of a topic. One shard's thread only.
#pragma once

#include <string>

#include "dataplane/access/acl_snapshot.h"
#include "dataplane/routing/fwd.h"
#include "dataplane/routing/publisher.h"

namespace switchyard {

class Authors {
 public:
  // A publisher whose user name and client id are longer than this together is not known.
  static constexpr std::size_t kLongestNames = 4 * kKiB;

  explicit Authors(Runtime& runtime) : runtime_(runtime) {}

  Author of(const Publisher& publisher);
  // Consecutive calls with equal bytes share one copy.
  Author from_bytes(Bytes bytes);

  // The first level of the message's topic that a payload decided, or `views::kNoLevel`.
  static std::size_t steered_level(const Author& author);
  Author with_steered_level(const Author& author, std::size_t level);

  // By the rules in force. A publisher that is not known, or whose user is gone, may not.
  bool may_publish(const Author& author, Bytes topic) {
    return may(author, &access::AclContext::on_publish, topic);
  }
  bool may_read(const Author& author, Bytes topic) {
    return may(author, &access::AclContext::on_read, topic);
  }
  // Whether its user or profile differs from that in earlier rules.
  bool has_other_rights(const Author& author, const access::AclSnapshot& earlier) const;

 private:
  using Question = access::AclContext::Decision (access::AclContext::*)(Bytes) const;

  bool may(const Author& author, Question question, Bytes topic);

  Runtime& runtime_;
  Author last_;
  std::string draft_;
  Author permitted_;  // Whose `acl_` is.
  access::AclContext acl_;
};

}  // namespace switchyard
