#include "dataplane/shard/certificate_review.h"

#include "dataplane/shard/shard.h"

namespace switchyard::command {

Task review_certificates() {
  // Each costs about as much as a handshake, and the other clients wait meanwhile.
  constexpr int kChecksATurn = 2;
  return [next = std::uint32_t{0}](Shard& shard) mutable {
    int checks = 0;
    const bool is_done = shard.connections.all().visit_some(next, [&](Connection& connection) {
      if (!connection.is_open() || connection.arrival.is_own) return true;
      const io::CertificateReview review =
          shard.transport.review_certificate(socket_of(connection));
      if (review.objection != nullptr)
        shard.connections.close(connection, CloseCause::access_revoked, review.objection);
      return !review.was_needed || ++checks < kChecksATurn;
    });
    return is_done ? Progress::done : Progress::working;
  };
}

}  // namespace switchyard::command
