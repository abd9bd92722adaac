// Small JSON Schemas and payloads over so few names and values that they often meet.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "tests/support/random.h"

namespace switchyard::testing {

// A backtick stands for a double quote, which keeps tables of JSON readable.
inline std::string double_quoted(std::string text) {
  for (char& byte : text) byte = byte == '`' ? '"' : byte;
  return text;
}

class RandomSchema {
 public:
  RandomSchema(Random& random, int depth) {
    for (std::size_t count = random.below(3) + (depth > 1); count > 0; --count)
      set_keyword(random, random.below(kinds().size()), depth);
  }

  // Adds, drops or alters one keyword, at some depth.
  void change(Random& random, int depth) {
    if (keywords_.empty() || random.one_in(5))
      return set_keyword(random, random.below(kinds().size()), depth);
    const auto keyword = std::next(keywords_.begin(), random.below(keywords_.size()));
    if (!keyword->second.parts.empty() && !random.one_in(3)) {
      random.pick(keyword->second.parts).change(random, depth - 1);
    } else if (random.one_in(3)) {
      keywords_.erase(keyword);
    } else {
      set_keyword(random, keyword->first, depth);
    }
  }

  std::string text() const {
    std::string text;
    for (const auto& [kind, keyword] : keywords_) {
      if (!text.empty()) text += ',';
      auto part = keyword.parts.begin();
      for (const char byte : keyword.form) text += byte == '%' ? part++->text() : std::string{byte};
    }
    return double_quoted('{' + text + '}');
  }

 private:
  struct Keyword {
    std::string form;  // With % for each of its parts.
    std::vector<RandomSchema> parts;
  };

  // A schema takes at most one form of each kind.
  static const std::vector<std::vector<std::string>>& kinds() {
    static const std::vector<std::vector<std::string>> table = {
        {"`type`:`object`", "`type`:`array`", "`type`:`string`", "`type`:`integer`",
         "`type`:`number`", "`type`:[`string`,`null`]", "`type`:[`object`,`integer`]"},
        {"`enum`:[1,`a`]", "`enum`:[1,2,`a`,null]", "`const`:1.0", "`enum`:[{`a`:1},[1],1.5]"},
        {"`minimum`:1", "`exclusiveMinimum`:1", "`minimum`:2", "`maximum`:1", "`maximum`:2",
         "`exclusiveMaximum`:2", "`multipleOf`:2", "`multipleOf`:0.5"},
        {"`minLength`:1", "`minLength`:2", "`maxLength`:1", "`pattern`:`^a`", "`pattern`:`b`"},
        {"`properties`:{`a`:%}", "`properties`:{`a`:%,`b`:%}", "`properties`:{`ab`:%,`b`:false}",
         "`properties`:{`a`:{`$ref`:`#`},`b`:%}"},
        {"`required`:[`a`]", "`required`:[`a`,`b`]", "`required`:[`b`]", "`minProperties`:2",
         "`maxProperties`:1", "`propertyNames`:%"},
        {"`additionalProperties`:false", "`additionalProperties`:%",
         "`additionalProperties`:{`not`:{`$ref`:`#`}}"},
        {"`patternProperties`:{`^a`:%}", "`patternProperties`:{`^a`:%,`b`:%}",
         "`patternProperties`:{`b`:false}"},
        {"`dependencies`:{`a`:[`b`]}", "`dependencies`:{`a`:%}", "`dependencies`:{`b`:%,`a`:[]}"},
        {"`items`:%", "`items`:[%]", "`items`:[%,%],`additionalItems`:false",
         "`items`:[%],`additionalItems`:%", "`items`:{`$ref`:`#`}"},
        {"`minItems`:1", "`maxItems`:1", "`maxItems`:2", "`uniqueItems`:true", "`contains`:%",
         "`contains`:%,`minContains`:0,`maxContains`:1", "`contains`:%,`minContains`:2"},
        {"`allOf`:[%]", "`allOf`:[%,%]", "`not`:%"},
        {"`anyOf`:[%,%]", "`anyOf`:[%,%,%]", "`oneOf`:[%]", "`oneOf`:[%,%]", "`oneOf`:[%,%,%]"},
        {"`if`:%,`then`:%", "`if`:%,`then`:%,`else`:%", "`if`:%,`else`:%"},
    };
    return table;
  }

  // It keeps the parts that the keyword had, as far as they go.
  void set_keyword(Random& random, std::size_t kind, int depth) {
    if (depth <= 0) kind = random.below(2) * random.below(4);
    Keyword& keyword = keywords_[kind];
    keyword.form = random.pick(kinds()[kind]);
    std::size_t parts = 0;
    for (const char byte : keyword.form) parts += byte == '%';
    while (keyword.parts.size() > parts) keyword.parts.pop_back();
    while (keyword.parts.size() < parts) keyword.parts.emplace_back(random, depth - 1);
  }

  std::map<std::size_t, Keyword> keywords_;
};

inline std::string random_payload(Random& random, int depth) {
  static const char* const kScalars[] = {"0",   "1",   "1.5",  "2",    "3",    "0.25", "``",
                                         "`a`", "`b`", "`ab`", "`cc`", "null", "true"};
  if (depth == 0 || random.one_in(3)) return double_quoted(random.pick(kScalars));
  const bool is_object = !random.one_in(3);
  std::string text;
  for (const std::string key : {"a", "b", "ab", "aa", "cb", "c"}) {
    if (!random.one_in(key.size() == 1 ? 2 : 6)) continue;
    if (!text.empty()) text += ',';
    text += (is_object ? '"' + key + "\":" : "") + random_payload(random, depth - 1);
  }
  return is_object ? '{' + text + '}' : '[' + text + ']';
}

}  // namespace switchyard::testing
