#include "control/rules/passwords.h"

#include <gtest/gtest.h>

#include <future>
#include <latch>

#include "control/rules/login_checker.h"

namespace switchyard {
namespace {

// Of "password", from libargon2's own encoder.
constexpr const char* kCheapHash =
    "$argon2id$v=19$m=256,t=2,p=2$c29tZXNhbHQ$bQk8UB/VmZZF4Oo79iDXuL5/0ttZwg2f/5U52iv1cDc";

Login login_with(const char* password, Instant deadline = Instant::max()) {
  return {.deadline = deadline, .hash = kCheapHash, .password = password};
}

TEST(Passwords, ANewHashHasItsOwnSalt) {
  const std::string hash = *hash_password("word");
  EXPECT_TRUE(password_matches(hash, "word"));
  EXPECT_NE(hash, *hash_password("word"));
}

TEST(Passwords, OneMemoryServesHashesOfAnySize) {
  const std::string dear = *hash_password("word");
  HashMemory memory;
  EXPECT_TRUE(password_matches(kCheapHash, "password", memory));
  EXPECT_EQ(memory.size(), 256 * kKiB);
  EXPECT_TRUE(password_matches(dear, "word", memory));
  EXPECT_FALSE(password_matches(kCheapHash, "word", memory));
  EXPECT_TRUE(password_matches(kCheapHash, "password", memory));
  EXPECT_EQ(memory.size(), 19 * kMiB);
  memory.release();
  EXPECT_EQ(memory.size(), 0);
  EXPECT_TRUE(password_matches(kCheapHash, "password", memory));
}

TEST(Passwords, AHashIsCheckedForFormAndCost) {
  const std::string sha = "$c2FsdA==$" + std::string(86, 'A') + "==";
  const std::string argon = "$c29tZXNhbHQ$" + std::string(43, 'A');
  const std::pair<std::string, bool> rows[] = {
      {"$6" + sha, true},
      {"$7$1000000" + sha, true},
      {"$argon2id$v=19$m=262144,t=4,p=16" + argon, true},
      {"", false},
      {"$", false},
      {"plain", false},
      {"$5" + sha, false},
      {"$6" + argon, false},
      {"$6" + sha + "$", false},
      {"$6$$" + std::string(86, 'A'), false},
      {"$7$0" + sha, false},
      {"$7$1000001" + sha, false},
      {"$7$4294967297" + sha, false},
      {"$argon2i$v=19$m=256,t=1,p=1" + argon, false},
      {"$argon2id$v=16$m=256,t=1,p=1" + argon, false},
      {"$argon2id$v=19$m=262145,t=1,p=1" + argon, false},
      {"$argon2id$v=19$m=262144,t=5,p=1" + argon, false},
      {"$argon2id$v=19$m=65536,t=65536,p=1" + argon, false},
      {"$argon2id$v=19$m=256,t=1,p=17" + argon, false},
      {"$argon2id$v=19$m=7,t=1,p=1" + argon, false},
  };
  for (const auto& [hash, is_good] : rows)
    EXPECT_EQ(static_cast<bool>(check_password_hash(hash)), is_good) << hash;
}

TEST(PasswordCache, KeepsWhatIsInUseAndForgetsTheRest) {
  PasswordCache cache(4);
  const auto tag = [&](int number) { return cache.tag_of("hash", std::to_string(number)); };
  for (int number = 0; number < 10; ++number) {
    cache.add(tag(number));
    EXPECT_TRUE(cache.contains(tag(0)));
  }
  EXPECT_FALSE(cache.contains(tag(1)));
  EXPECT_NE(cache.tag_of("ab", "c"), cache.tag_of("a", "bc"));
}

TEST(LoginChecker, AnswersEachLoginOnce) {
  constexpr int kRounds = 50;
  std::atomic<int> answers{0};
  std::latch done(3 * kRounds);
  {
    LoginChecker checker(2, 1000, [&](const Login& login, bool is_correct) {
      EXPECT_EQ(is_correct, login.password == "password");
      ++answers;
      done.count_down();
    });
    for (int round = 0; round < kRounds; ++round) {
      checker.submit(login_with("password"));
      checker.submit(login_with("wrong"));
      checker.submit(login_with("late", Instant::min()));
    }
    done.wait();
    EXPECT_EQ(checker.total(LoginResult::refused), kRounds);
    EXPECT_EQ(checker.total(LoginResult::expired), kRounds);
    EXPECT_LE(checker.total(LoginResult::accepted), 3);  // At most one for each thread.
  }
  EXPECT_EQ(answers, 3 * kRounds);
}

TEST(LoginChecker, TheReserveAnswersWhenNoWorkerRuns) {
  std::promise<bool> answer;
  LoginChecker checker(0, 1, [&](const Login&, bool is_correct) { answer.set_value(is_correct); });
  checker.submit(login_with("password"));
  EXPECT_TRUE(answer.get_future().get());
}

TEST(LoginChecker, StoppingGivesTheAnswersThatAreHeldBack) {
  constexpr int kLogins = 40;
  std::atomic<int> answers{0};
  {
    LoginChecker checker(1, kLogins, [&](const Login&, bool) { ++answers; });
    // With no hash to match, each costs a whole Argon2id, so the rest are still waiting.
    for (int count = 0; count < kLogins; ++count) checker.submit({.deadline = Instant::max()});
    while (checker.total(LoginResult::refused) < 2) std::this_thread::yield();
  }
  EXPECT_EQ(answers, kLogins);
}

TEST(LoginChecker, AFullQueueRefuses) {
  std::vector<bool> answers;
  LoginChecker checker(1, 0, [&](const Login&, bool is_correct) { answers.push_back(is_correct); });
  checker.submit(login_with("password"));
  EXPECT_EQ(answers, std::vector<bool>{false});
  EXPECT_EQ(checker.total(LoginResult::overloaded), 1);
}

}  // namespace
}  // namespace switchyard
