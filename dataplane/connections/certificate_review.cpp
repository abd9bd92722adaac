#include "dataplane/connections/certificate_review.h"

#include "dataplane/connections/connections.h"

namespace switchyard::command {

Task review_certificates() {
  // Each costs about as much as a handshake, and the other clients wait meanwhile.
  constexpr int kChecksATurn = 2;
  return [next = std::uint32_t{0}](io::Transport& transport, Connections& connections) mutable {
    int checks = 0;
    const bool is_done = connections.all().visit_some(next, [&](Connection& connection) {
      const bool is_in = connection.is_open() || connection.phase == Connection::Phase::relaying;
      if (!is_in || connection.arrival.is_own || connection.arrival.is_relayed) return true;
      const io::CertificateReview review = transport.review_certificate(socket_of(connection));
      if (review.objection != nullptr)
        connections.close(connection, CloseCause::access_revoked, review.objection);
      return !review.was_needed || ++checks < kChecksATurn;
    });
    return is_done ? Progress::done : Progress::working;
  };
}

}  // namespace switchyard::command
