#include <re2/re2.h>

#include "matcher/scan.h"
#include "matcher/trie.h"
#include "tests/support/naive_view.h"
#include "tests/support/renamed.h"

namespace switchyard::testing {
namespace {

// Draws views and documents from so few words that they often meet.
class ViewDice {
 public:
  using Tree = NaiveView::Tree;

  explicit ViewDice(Random& random) : random_(random) {}

  Tree tree(std::size_t depth) {
    if (depth == 0 || random_.one_in(6)) {
      const Tree scalars[] = {0, 1, 1.0, -2.5, true, nullptr, word(), word(), word()};
      return random_.pick(scalars);
    }
    Tree parent = random_.one_in(2) ? Tree::array() : Tree::object();
    for (std::size_t left = random_.below(5); left > 0; --left)
      (parent.is_array() ? parent[parent.size()] : parent[word()]) = tree(depth - 1);
    return parent;
  }

  // Writes the specification to `spec`.
  NaiveView view(std::string& spec) {
    NaiveView view;
    spec = "map ?.*// to ";
    view.pieces = pieces(true, spec);
    while (random_.one_in(2) && view.edits.size() < 8) view.edits.push_back(edit(spec));
    if (random_.one_in(3)) spec += " as <value(" + written(view.value.emplace(path())) + ")>";
    if (random_.one_in(3))
      spec += " separator '" + view.separator.emplace(random_.one_in(2) ? "" : "_/") + "'";
    if (random_.one_in(5)) view.within = random_.one_in(2) ? "*/>" : "a*/#";
    return view;
  }

 private:
  std::string word() {
    static const std::string kWords[] = {"a",   "0", "1",  "b",   "-", "",    "01",
                                         "a/b", "~", "$a", "é\n", "+", {'\0'}};
    return kWords[random_.below(random_.one_in(4) ? std::size(kWords) : 3)];
  }

  NaiveView::Path path() {
    NaiveView::Path keys(random_.below(3));
    for (std::string& key : keys) std::erase(key = word(), '\0');  // A specification holds none.
    return keys;
  }

  static std::string written(const NaiveView::Path& keys) {
    Tree::json_pointer pointer;
    for (const std::string& key : keys) pointer /= key;
    return pointer.to_string();
  }

  std::vector<NaiveView::Piece> pieces(bool may_expand, std::string& spec) {
    std::vector<NaiveView::Piece> all(random_.between(1, may_expand ? 4 : 2));
    for (NaiveView::Piece& piece : all) {
      const std::size_t kind = random_.below(may_expand ? 7 : 4);
      if (kind < 2) {
        spec += piece.text = kind == 0 ? "a" : "/";
        continue;
      }
      piece = {kind == 2   ? "path"
               : kind == 3 ? "scalar"
                           : "expand",
               "", random_.below(2), random_.below(3), kind > 4 ? NaiveView::Path() : path()};
      spec += "<" + piece.directive + "(";
      spec += kind == 2 ? std::to_string(piece.first) : written(piece.pointer);
      if (kind == 2 && piece.count != 0) spec += "," + std::to_string(piece.count);
      if (kind > 3 && random_.one_in(2)) spec += ",'" + written(piece.label.emplace(path())) + "'";
      spec += ")>";
    }
    return all;
  }

  NaiveView::Edit edit(std::string& spec) {
    static const char* const kKinds[] = {"add",  "add",  "remove", "replace", "move",
                                         "copy", "test", "insert", "insert"};
    NaiveView::Edit edit{random_.pick(kKinds), path(), path()};
    if (edit.kind == "insert") {
      spec += " insert ";
      edit.topic = pieces(false, spec);
      spec += " key '" + written(edit.from) + "' at '" + written(edit.path) + "'";
      if (random_.one_in(2))
        spec += " default " + edit.value.emplace(Tree::array({tree(1)})).dump();
      return edit;
    }
    if (edit.kind == "move" && written(edit.path).starts_with(written(edit.from) + "/"))
      std::swap(edit.from, edit.path);
    const Tree operation = {{"op", edit.kind},
                            {"path", written(edit.path)},
                            {"from", written(edit.from)},
                            {"value", edit.value.emplace(tree(random_.below(2)))}};
    spec += " patch '[" + operation.dump() + "]'";
    return edit;
  }

  Random& random_;
};

TEST(ViewModel, TheMapperAgreesWithANaiveEvaluator) {
  views::Mapper mapper;
  for_each_seed(40, [&](Random& random) {
    ViewDice dice(random);
    const RetainedValues retained = {{"a", dice.tree(2).dump()},
                                     {"0", dice.tree(2).dump(1)},
                                     {"1", dice.tree(1).dump()},
                                     {"a/", "not JSON"}};
    for (int message = 0; message < 10; ++message) {
      const std::string topic = random.one_in(4) ? "a" : "a/1/b";
      const std::string payload =
          dice.tree(3).dump(random.one_in(2) ? -1 : 1, '\t', /*ensure_ascii=*/random.one_in(2));
      mapper.load(topic, payload);
      for (int count = 0; count < 15; ++count) {
        std::string spec;
        const NaiveView naive = dice.view(spec);
        ViewSteps steps = steps_of(mapper, *compiled_view(spec, naive.within), retained);
        for (std::string& step : steps) {
          const std::size_t equals = step.find(" = ");
          if (equals == std::string::npos) continue;
          step =
              step.substr(0, equals + 3) + NaiveView::Tree::parse(step.substr(equals + 3)).dump();
        }
        ASSERT_EQ(steps, naive.map(topic, payload, retained)) << spec << "\n" << payload;
      }
    }
  });
}

TEST(ViewModel, TheRenamerGivesWhatTheMapperGives) {
  static constexpr std::array kSelectors{"?a/",       "?a//",         "?a/.*/",
                                         "?.*//",     "?a/[ab]//",    "a/b",
                                         "*a.*b",     "#>a/b////?b/", "#?a/.*/b////?a/a/",
                                         "filter '#'"};
  static constexpr std::array kParts{"x",         "x/",        "/",           "<path(0)>",
                                     "<path(1)>", "<path(2)>", "<path(0,1)>", "<path(1,2)>"};
  static constexpr std::array kLevels{"a", "a", "a", "b", "", "$c"};
  static constexpr std::array kWithins{"", "", "x/>"};
  views::Mapper mapper;
  views::Renamer renamer;
  std::size_t outputs = 0;
  std::size_t short_cuts = 0;
  for_each_seed(300, [&](Random& random) {
    std::string spec = std::string("map ") + random.pick(kSelectors) + " to ";
    for (std::size_t count = random.between(1, 3); count > 0; --count) spec += random.pick(kParts);
    const views::View::Compiled compiled = views::View::compile(spec, random.pick(kWithins));
    if (!std::holds_alternative<std::shared_ptr<const views::View>>(compiled)) return;
    const views::View& view = *std::get<0>(compiled);
    const views::Bounds bounds{.topic_levels = random.one_in(4) ? 4U : 128U};
    renamer.begin(view, 0, bounds.topic_levels);
    std::vector<std::string> topics(40);
    for (std::string& topic : topics) {
      topic = random.pick(kLevels);
      for (std::size_t count = random.between(topic.empty() ? 1 : 0, 4); count > 0; --count)
        topic.append("/") += random.pick(kLevels);
      mapper.load(topic, "p");
      const ViewSteps steps =
          view.selects(topic) ? steps_of(mapper, view, {}, bounds) : ViewSteps();
      outputs += !steps.empty() && steps[0].ends_with(" = p") ? 1 : 0;
      if (!renamer.rename(topic)) continue;
      ++short_cuts;

      ASSERT_EQ(steps, ViewSteps{renamed(renamer, topic) + " = p"}) << spec << " on " << topic;
    }
  });
  EXPECT_GE(2 * short_cuts, outputs);
}

// The mapper's parser takes more numbers than nlohmann's, but none that this can write.
TEST(ViewModel, DamagedJsonIsJudgedAsAnotherParserJudgesIt) {
  const auto view = compiled_view("map a to b as <value(/none)>");
  views::Mapper mapper;
  for_each_seed(20, [&](Random& random) {
    constexpr Bytes kDamage = "{}[],:\"\\ \n0-.u\xC3\x1A";
    for (int count = 0; count < 25; ++count) {
      const std::string sound = ViewDice(random).tree(2).dump(-1, ' ', random.one_in(2));
      for (int attempt = 0; attempt < 20; ++attempt) {
        std::string text = sound;
        text.replace(random.below(text.size()), random.below(2), random.below(2),
                     random.pick(kDamage));
        mapper.load("a", text);
        ASSERT_EQ(steps_of(mapper, *view),
                  ViewSteps{NaiveView::Tree::accept(text) ? "b = null" : "not_json"})
            << text;
      }
    }
  });
}

// Whether the topic's first `count` levels are a match.
bool starts_with_match(char kind, const std::vector<std::string>& patterns,
                       const std::vector<std::string>& levels, std::size_t count) {
  std::string pattern;
  std::string topic;
  for (const std::string& part : patterns) pattern += "/" + part;
  for (std::size_t at = 0; at < count; ++at) topic += "/" + levels[at];
  if (kind == '>') return topic == pattern;
  if (kind == '*') return RE2::FullMatch(topic.substr(1), pattern.substr(1));
  return count == patterns.size() && std::equal(patterns.begin(), patterns.end(), levels.begin(),
                                                [](const auto& part, const auto& level) {
                                                  return RE2::FullMatch(level, part);
                                                });
}

TEST(ViewModel, SelectorsAgreeWithPlainPatternsAndLieWithinTheirKeys) {
  static const char* const kPatterns[] = {"a",   "ab",  "b",     ".*",     "a.*",   "a.+",
                                          "ab?", "a|b", "ab*",   "(ab|a)", "[ab]b", "(?i)A",
                                          "é|è", "^a$", "a{0}b", "a(?i)*", "aé?"};
  static const char* const kLevels[] = {"a", "a", "ab", "b", "", "abb", "é", "aé", "$a"};
  for_each_seed(600, [&](Random& random) {
    const char kind = "??**>"[random.below(5)];
    std::vector<std::string> patterns(random.between(1, 3));
    std::string selector(1, kind);
    for (std::string& pattern : patterns) {
      pattern = kPatterns[random.below(kind == '>' ? 4 : std::size(kPatterns))];
      selector += (selector.size() == 1 ? "" : "/") + pattern;
    }
    const std::size_t slashes = random.below(3);
    const auto view = compiled_view("map " + selector + std::string(slashes, '/') + " to x");
    ASSERT_EQ(view->keys().size(), 1);
    const matcher::Key key{view->keys()[0]};
    EXPECT_TRUE(matcher::Trie(1).insert(key, 1));
    for (int count = 0; count < 30; ++count) {
      std::string topic = random.pick(kLevels);
      while (topic.empty() || random.one_in(2)) topic += std::string("/") + random.pick(kLevels);
      const std::vector<std::string> levels = levels_of(topic);
      bool wanted = slashes != 1 && starts_with_match(kind, patterns, levels, levels.size());
      for (std::size_t above = 1; slashes != 0 && above < levels.size(); ++above)
        wanted = wanted || starts_with_match(kind, patterns, levels, above);
      wanted = wanted && topic[0] != '$';
      ASSERT_EQ(view->selects(topic), wanted) << selector << " " << slashes << " " << topic;
      ASSERT_TRUE(!wanted || matcher::matches(key, topic)) << selector << " " << topic;
    }
  });
}

}  // namespace
}  // namespace switchyard::testing
