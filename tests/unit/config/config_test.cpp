#include <gtest/gtest.h>

#include <fstream>
#include <sstream>

#include "control/config/setting.h"

namespace switchyard {
namespace {

constexpr std::string_view kSample = R"(version = 1
data_dir = "data"
cpus = [2, "4-5"]
wildcards = "smart"

[limits]
max_packet_size = "1MiB"
max_queue_size = 4096
max_keep_alive = "1m"

[[listener]]
listen = "0.0.0.0:1883"
wildcards = "mqtt"
allow_anonymous = false

[[listener]]
listen = "[::]:443"
protocol = "websocket"
proxy_from = ["10.0.0.0/8", "::1"]
[listener.tls]
certificate = "/etc/server.pem"
key = "server.key"
min_version = "1.3"
)";

Result<Config> parsed(std::string_view text, const Overrides& overrides = {}) {
  return parse_config(text, "etc/s.toml", overrides);
}

std::string replaced(std::string text, std::string_view from, std::string_view to) {
  for (std::size_t at = 0; (at = text.find(from, at)) != std::string::npos; at += to.size())
    text.replace(at, from.size(), to);
  return text;
}

TEST(Config, ReadsAFileHoweverItWasSaved) {
  const std::string clean(kSample);
  for (const std::string& text :
       {clean, "\xEF\xBB\xBF" + clean, replaced(clean, "\n", " \t\r\n\r\n"),
        clean.substr(0, clean.size() - 1)}) {
    const Config config = *parsed(text);
    EXPECT_EQ(config.data_folder, "etc/data");
    EXPECT_EQ(config.cpus, (std::vector<unsigned>{2, 4, 5}));
    EXPECT_EQ(config.broker.limits.max_packet_bytes, kMiB);
    EXPECT_EQ(config.broker.limits.max_queue_bytes, 4096);
    EXPECT_EQ(config.broker.limits.max_keep_alive_seconds, 60);
    ASSERT_EQ(config.broker.listeners.size(), 2);
    EXPECT_TRUE(config.broker.listeners[0].is_plain());
    EXPECT_EQ(config.broker.listeners[0].wildcards, matcher::Dialect::mqtt);
    const ListenerSettings& secure = config.broker.listeners[1];
    EXPECT_EQ(secure.wildcards, matcher::Dialect::smart);
    EXPECT_TRUE(secure.websocket && secure.proxy_from.at(1).contains("[::1]:5"));
    EXPECT_EQ(secure.tls.value().certificate, "/etc/server.pem");
    EXPECT_EQ(secure.tls->key, "etc/server.key");
    EXPECT_EQ(secure.tls->min_version, framing::TlsVersion::v1_3);
  }
}

TEST(Config, FlagsOverrideTheFileButNotAListenersOwnKeys) {
  Overrides flags{{{"data_dir", "here"}, {"allow_anonymous", "true"}}};
  const Config config = *parsed(kSample, flags);
  EXPECT_EQ(config.data_folder, "here");
  EXPECT_EQ(config.broker.listeners.at(0).allow_anonymous, false);
  EXPECT_EQ(config.broker.listeners.at(1).allow_anonymous, true);
  flags.listen = {"127.0.0.1:1"};
  const std::vector<ListenerSettings> listeners = parsed(kSample, flags)->broker.listeners;
  ASSERT_EQ(listeners.size(), 1);
  EXPECT_EQ(listeners[0].endpoint.port, 1);
  EXPECT_FALSE(
      parsed("io = 'dpdk'\ndpdk.address = '10.0.0.1/8'", {{{"io", "epoll"}}})->broker.bypass);
}

TEST(Config, AnErrorNamesTheLineAndTheCause) {
  const std::string listener = "[[listener]]\nlisten = 'a:1'\n";
  const std::string tls = listener + "[listener.tls]\ncertificate = 'c'\nkey = 'k'\n";
  const std::string deep_key = replaced(std::string(1000, 'a'), "a", "a.") + 'a';
  const std::pair<std::string, std::string> rows[] = {
      {"\n[[listener]]\nlisen = 1",
       R"(3: unknown key "lisen" in [[listener]]; did you mean "listen"?)"},
      {"[limit]", R"(1: unknown key "limit" at the top level; did you mean "limits"?)"},
      {"overflow = 1", R"(1: unknown key "overflow" at the top level; it belongs in [limits])"},
      {R"("a\nb" = 1)", R"(1: unknown key "a\x0ab")"},
      {"'limits.overflow' = 'refuse'", "1: unknown key"},
      {"novelty = 1\nversion = 2", "2: version 2 is for a newer Switchyard"},
      {"shards = 1\nshards = 2", "2: "},
      {"shards = 0", R"(1: shards: "0" is not a whole number from 1 to 1024)"},
      {"busy_poll = 'yes'", "1: busy_poll: it must be true or false"},
      {"limits.hold_timeout = 5", R"(1: hold_timeout: "5" is not a duration)"},
      {"[listener]", R"(1: write "listener" as [[listener]])"},
      {"[[listener]]", "1: [[listener]] needs listen"},
      {listener + listener, "3: another listener is already on a:1"},
      {listener + "proxy_from = []", "3: proxy_from: it must be"},
      {listener + "[listener.tls]", R"(1: [listener.tls] needs "certificate" and "key")"},
      {tls + "min_version = 1.3", "6: min_version: it must be a string"},
      {tls + "require_certificate = true", R"(1: "require_certificate" needs "client_ca")"},
      {"admin.key = 'k'", "1: [admin] needs both"},
      {"io = 'dpdk'", R"(1: io = "dpdk" needs "address")"},
      {"\xFF\xFE", "1: the file is UTF-16"},
      {replaced(std::string(100'000, 'a'), "aa", "a.") + "a = 1", "1: the line is too long"},
      {replaced(std::string(120, 'k'), "k", deep_key + " = [\n{") + "a = 1" +
           replaced(std::string(120, 'k'), "k", "}]"),
       "3: the keys are nested too deeply"},
  };
  for (const auto& [text, expected] : rows) {
    const Result<Config> config = parsed(text);
    ASSERT_FALSE(config) << text;
    EXPECT_EQ(config.error().message.substr(0, 11 + expected.size()), "etc/s.toml:" + expected);
  }
}

TEST(Config, AReloadNamesWhatNeedsARestart) {
  const char* const rows[][3] = {
      {"1MiB", "2MiB", ""},
      {"server.key", "new.key", ""},
      {"10.0.0.0/8", "10.0.0.1", ""},
      {"version = 1", "io = 'auto'", ""},
      {"version = 1", "shards = 3\nadmin.listen = 'a:1'", "admin.listen, shards"},
      {":443", ":444", "listener 2's listen"},
      {"wildcards = \"mqtt\"", "", "listener 1's wildcards"},
      {"proxy_from", "#", "listener 2's proxy_from"},
  };
  for (const auto& [from, to, named] : rows) {
    const Result<> outcome =
        check_reloadable(*parsed(kSample), *parsed(replaced(std::string(kSample), from, to)));
    EXPECT_EQ(
        outcome ? "" : replaced(outcome.error().message, "a restart is needed to change ", ""),
        named);
  }
}

TEST(Config, ReadsTheSettingsOfStorage) {
  const Config config = *parsed(
      "fsync = \"interval\"\n[limits]\nmax_backlog_size = \"4GiB\"\nmax_session_expiry = \"7d\"",
      {.values = {{"limits.max_total_backlog_size", "1000"}}});
  EXPECT_EQ(config.broker.fsync, Fsync::interval);
  EXPECT_EQ(config.broker.limits.max_backlog_bytes, 4096 * kMiB);
  EXPECT_EQ(config.broker.limits.max_total_backlog_bytes, 1000);
  EXPECT_EQ(config.broker.limits.max_session_expiry_seconds, 604'800);
  EXPECT_EQ(parsed("")->broker.fsync, Fsync::always);
  EXPECT_FALSE(check_reloadable(*parsed(""), config));
}

TEST(Config, TheReferenceHasEveryKey) {
  std::stringstream page;
  page << std::ifstream(SWITCHYARD_SOURCE_DIR "/docs/configuration.md").rdbuf();
  for (const Setting& setting : all_settings()) {
    const std::string name = setting.key.substr(setting.key.rfind('.') + 1);
    EXPECT_NE(page.str().find("| `" + name + "` |"), std::string::npos) << setting.key;
  }
}

}  // namespace
}  // namespace switchyard
