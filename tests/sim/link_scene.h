// Several simulated brokers on one clock, each with the real code of its links.
#pragma once

#include "control/common/field.h"
#include "control/links/runner.h"
#include "dataplane/admin/commands.h"
#include "tests/sim/scenario.h"

namespace switchyard::testing {

class WireConnection final : public links::LinkConnection {
 public:
  explicit WireConnection(std::shared_ptr<Wire> wire) : wire_(std::move(wire)) {}
  ~WireConnection() override { wire_->client_closed = true; }

  void flush() override {
    if (!wire_->client_closed) wire_->to_broker += std::exchange(output_, {});
  }
  void receive(std::string& input) override {
    if (wire_->to_client.empty() && (wire_->broker_finished || wire_->client_closed))
      throw links::LinkFailure("the wire has ended");
    input += std::exchange(wire_->to_client, {});
  }
  pollfd poll_entry(bool /*is_reading*/) const override { return {-1, 0, 0}; }

 private:
  const std::shared_ptr<Wire> wire_;
};

class LinkScene;

class LinkedSite final : public links::Environment {
 public:
  LinkedSite(LinkScene& scene, ShardSettings settings);

  Instant now() const override { return broker.now(); }
  std::uint64_t random() override;
  std::unique_ptr<links::LinkConnection> dial(const links::Link& link,
                                              std::size_t attempt) override;
  std::unique_ptr<links::LinkConnection> connect_local(Bytes client_id,
                                                       std::string connect) override {
    const auto opened = broker.network().open();
    broker.fabric().post(
        broker.fabric().owner_of(client_id),
        command::adopt_own_client([handle = opened.first] { return handle; }, std::move(connect)));
    return std::make_unique<WireConnection>(opened.second);
  }

  void start() {
    ASSERT_TRUE(broker.start());
    while (!broker.fabric().is_serving()) broker.advance(1ms);
    context_.emplace(links::LinkContext{options, LinkGateway(broker.fabric()), *this});
    context_->gateway.set_open(true);
    runner_.emplace(*context_, book_);
    for (Client* const client : clients_) client->connect();
  }
  // What the links have sent may be cut short, as if they had died before their last flush.
  void crash() {
    cut_wires(nullptr);
    runner_.reset();
    broker.cut_power();
  }
  void cut_wires(const links::Link* of);

  // It returns when a PUT would. The link starts among `cut_links`.
  const links::Link& link_to(std::size_t far, const std::string& more_fields);
  void turn_links() {
    if (broker.is_running() && !links_stall) runner_->run_once();
  }
  std::vector<links::LinkReport> reports() const {
    return runner_ ? runner_->reports() : std::vector<links::LinkReport>();
  }
  // It is persistent, and comes back after a restart.
  Client& add_client() {
    Client& client = broker.add_client({.id = "client-" + std::to_string(random()),
                                        .clean_start = false,
                                        .properties = expiry(mqtt::kSessionNeverExpires)});
    client.connect();
    return *clients_.emplace_back(&client);
  }

  Simulator broker;
  links::LinkOptions options;
  bool links_stall = false;
  std::set<const links::Link*> cut_links;

 private:
  LinkScene& scene_;
  std::shared_ptr<const links::LinkSnapshot> book_ = std::make_shared<links::LinkSnapshot>();
  std::optional<links::LinkContext> context_;
  std::optional<links::LinkRunner> runner_;
  std::vector<Client*> clients_;
  std::vector<std::pair<const links::Link*, std::shared_ptr<Wire>>> wires_;
};

class LinkScene {
 public:
  using Values = std::map<std::string, std::string>;

  template <typename Adjust>
  LinkScene(Random& source, std::size_t count, Adjust adjust) : random(source) {
    access::ProfileSource linking = access::ProfileSource::initial();
    linking.subscribe.first.allow.emplace_back(access::kLinkingTopic);
    const auto acl_snapshot = std::make_shared<access::AclSnapshot>();
    acl_snapshot->profiles.set(std::get<0>(access::Profile::compile("anonymous", linking)));
    while (sites.size() < count) {
      ShardSettings settings = usual_settings();
      settings.shards = random.between(1, 2);
      settings.seed = random.next();
      settings.acl_snapshot = acl_snapshot;
      adjust(settings);
      sites.emplace_back(*this, settings).start();
    }
  }

  // Each broker and each site's links get turns of uneven length, and now and then none.
  void turn(Duration longest) {
    for (LinkedSite& site : sites) {
      if (!site.broker.is_running() || random.one_in(8)) continue;
      for (std::size_t left = random.between(1, 150); left > 0 && site.broker.step();) --left;
      if (!random.one_in(4)) site.turn_links();
    }
    clock.instant += Duration(random.between(1, longest.count()));
  }
  // Time goes ever faster. It fails after ten minutes.
  template <typename Condition>
  void run_until(const char* what, Condition holds) {
    const Instant began = clock.now();
    while (!holds() && clock.now() < began + 10min)
      turn(std::clamp<Duration>((clock.now() - began) / 8, 2ms, 500ms));
    EXPECT_TRUE(holds()) << "never: " << what;
  }
  // Until every link that is not cut is up, with nothing in its spool, and has been for a while.
  void calm_down(Duration quiet = 1s) {
    Instant since = clock.now();
    std::uint64_t moved = 0;
    int turns = 0;
    run_until("the links are calm", [&] {
      if (const auto count = count_if_idle(); !count || std::exchange(moved, *count) != *count) {
        since = clock.now();
        turns = 0;
      }
      return ++turns > 40 && clock.now() >= since + quiet;
    });
  }
  // The reason in its acknowledgement.
  int publish(Client& writer, Letter letter) {
    writer.publish(std::move(letter));
    run_until("an acknowledgement", [&] { return writer.unacknowledged() == 0; });
    return last_reason(writer);
  }
  static int last_reason(const Client& writer) {
    const auto last =
        std::find_if(writer.answers.rbegin(), writer.answers.rend(), [](const auto& answer) {
          return answer.type == PacketType::puback || answer.type == PacketType::pubrec;
        });
    return last != writer.answers.rend() ? last->reasons.at(0) : -1;
  }
  Client& subscriber(LinkedSite& site, const std::vector<std::string>& filters) {
    Client& reader = site.add_client();
    reader.subscribe(filters, 2);
    run_until("a SUBACK", [&] { return !reader.reasons(PacketType::suback).empty(); });
    return reader;
  }
  // As a new subscriber gets them, without their padding.
  static Values retained_at(LinkedSite& site) {
    Client& reader = site.broker.add_client({});
    reader.connect();
    reader.subscribe({"#"});
    site.broker.settle();
    Values values;
    for (const Letter& letter : reader.letters) {
      if (letter.retain) values[letter.topic] = letter.payload.substr(0, letter.payload.find(' '));
    }
    reader.disconnect();
    return values;
  }

  Random& random;
  SimulatedClock clock;
  std::deque<LinkedSite> sites;

 private:
  // How many messages have moved. The two ends of a cut link are expected to be down.
  std::optional<std::uint64_t> count_if_idle() const {
    std::uint64_t moved = 0;
    std::size_t down = 0;
    std::size_t cut = 0;
    for (const LinkedSite& site : sites) {
      cut += site.cut_links.size();
      for (const links::LinkReport& report : site.reports()) {
        if (report.is_up && report.spooled != 0) return std::nullopt;
        down += report.is_up || report.is_accepted ? 0 : 1;
        moved += report.counts.sent + report.counts.received + report.counts.connects;
      }
    }
    return down == cut ? std::optional(moved) : std::nullopt;
  }
};

inline LinkedSite::LinkedSite(LinkScene& scene, ShardSettings settings)
    : broker(scene.random, std::move(settings), scene.clock), scene_(scene) {
  const auto ignore = [](const std::string&) {};
  options = {::testing::TempDir() + "no-links-db",
             [this] { return broker.next_settings.acl_snapshot; }, ignore, ignore};
  // So that a short run has checkpoints, copies, trims and reads.
  options.tuning = {.segment_bytes = 8 * kKiB,
                    .chunk_bytes = 4 * kKiB,
                    .spare_chunks = 2,
                    .cache_bytes = 2 * kKiB};
}

inline std::uint64_t LinkedSite::random() { return scene_.random.next() >> 2 | 1; }

// A link's port says which site it leads to.
inline std::unique_ptr<links::LinkConnection> LinkedSite::dial(const links::Link& link,
                                                               std::size_t) {
  Simulator& far = scene_.sites.at(link.endpoint.port - 1).broker;
  if (cut_links.contains(&link) || !far.is_running()) throw links::LinkFailure("it is cut");
  return std::make_unique<WireConnection>(
      wires_.emplace_back(&link, far.network().connect()).second);
}

inline void LinkedSite::cut_wires(const links::Link* of) {
  std::erase_if(wires_, [&](const auto& each) {
    if (of != nullptr && each.first != of) return false;
    Wire& wire = *each.second;
    for (std::string* const bytes : {&wire.to_broker, &wire.to_client})
      bytes->resize(scene_.random.below(bytes->size() + 1));
    wire.client_closed = true;
    return true;
  });
}

inline const links::Link& LinkedSite::link_to(std::size_t far, const std::string& more_fields) {
  const std::string name = "link" + std::to_string(book_->links.size());
  const Json body = Json::parse(R"({"url": "mqtt://site:)" + std::to_string(far + 1) + "\", " +
                                more_fields + "}");
  const auto link = std::make_shared<links::Link>(links::read_link(name, Field(body), nullptr));
  link->id = random();
  const auto book = std::make_shared<links::LinkSnapshot>(*book_);
  book->links[name] = link;
  cut_links.insert(link.get());
  runner_->configure(book_ = book);
  scene_.run_until("the link is in force", [&] { return reports()[0].is_in_force; });
  return *link;
}

}  // namespace switchyard::testing
