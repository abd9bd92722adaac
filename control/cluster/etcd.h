// A client of etcd's JSON gateway. A call that no member answers throws a Refusal. Any thread but a
// shard's.
#pragma once

#include <atomic>
#include <functional>

#include "control/cluster/etcd_trouble.h"
#include "control/common/field.h"
#include "control/config/cluster_settings.h"
#include "control/net/http_client.h"

namespace switchyard::cluster {

struct EtcdRefusal : Refusal {
  EtcdRefusal(const EtcdTrouble& kind, std::string seen);

  const EtcdTrouble* trouble;
  std::string evidence;  // It starts with the member's URL.
};

class Etcd {
 public:
  // Well within etcd's usual limits of 128 operations and 1.5 MiB for a request.
  static constexpr std::size_t kMostSwaps = 60;
  static constexpr std::size_t kLargestValue = 768 * kKiB;

  // Keys are without the cluster's prefix.
  struct Entry {
    std::string key;
    std::optional<std::string> value;  // Nothing: it is to go, or has gone.
    std::int64_t revision = 0;         // Of its last change. 0: there is no such key.
    std::int64_t lease = 0;
  };
  struct Listing {
    std::vector<Entry> entries;
    std::int64_t revision = 0;
  };
  // The writes happen if each key of `expected` has that revision.
  struct Swap {
    std::vector<Entry> expected;
    std::vector<Entry> writes;
  };
  struct MemberStatus {
    std::string version;
    std::int64_t revision = 0;
    bool lacks_space = false;
  };
  enum class WatchEnd : std::uint8_t { quiet, compacted };

  explicit Etcd(ClusterSettings settings) : settings_(std::move(settings)) {}

  Entry get(const std::string& key);
  // As of one revision, however many requests that takes.
  Listing list(const std::string& prefix, bool with_values = true);
  // The revision that it made, or nothing if it did not happen. After a Refusal it may have.
  std::optional<std::int64_t> transact(const Swap& swap);
  // Each by itself. No two may write one key. Gives the last revision.
  std::int64_t transact_each(std::span<const Swap> swaps);
  // From `first`, up to but without `end`.
  void erase(const std::string& first, const std::string& end);

  std::int64_t grant(std::chrono::seconds life);
  // False if it has expired.
  bool keep_alive(std::int64_t lease);
  void revoke(std::int64_t lease);

  // Gives `take` the changes after a revision, whole revisions at a time, until none has come for a
  // few seconds. A watch can fall silent without failing. One at a time.
  WatchEnd watch(const std::string& prefix, std::int64_t after,
                 const std::function<void(std::vector<Entry>)>& take);
  // Ends it, and any later one.
  void stop_watching() { watcher_.cancel(); }

  // These ask one member, by its place among the URLs.
  const std::vector<std::string>& urls() const { return settings_.etcd; }
  MemberStatus status_of(std::size_t member) const;
  // False if a compaction has removed it.
  bool keeps_revision(std::size_t member, std::int64_t revision) const;
  // Empty if it does not tell.
  std::vector<std::string> command_line_of(std::size_t member) const;

 private:
  net::ClientRequest post(std::size_t member, const char* path, std::string_view body,
                          std::chrono::milliseconds timeout) const;
  Json call(const char* path, const Json& request, std::chrono::milliseconds timeout,
            bool may_repeat);
  Json::Object range_of(const std::string& prefix) const;
  Json describe(const Swap& swap) const;
  Entry read_entry(const Field& pair, bool is_gone) const;

  const ClusterSettings settings_;
  std::atomic<std::size_t> member_{0};  // The one that last answered.
  const net::ClientTls tls_{settings_.etcd_tls.client_ca, settings_.etcd_tls.certificate,
                            settings_.etcd_tls.key};
  mutable net::HttpClient http_{tls_};
  net::HttpClient watcher_{tls_};  // Apart, since each watch ends by closing its connection.
};

}  // namespace switchyard::cluster
