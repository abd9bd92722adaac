#include "control/import/access_files.h"

#include <algorithm>

#include "control/common/encodings.h"
#include "control/rules/passwords.h"
#include "matcher/filter.h"

namespace switchyard::import {
namespace {

Result<AclEntry> parse_entry(const SourceLine& line, std::string_view rest) {
  using Access = AclEntry::Access;
  constexpr std::pair<std::string_view, Access> kWords[] = {{"read", Access::read},
                                                            {"write", Access::write},
                                                            {"readwrite", Access::readwrite},
                                                            {"deny", Access::deny}};
  // A lone word is the filter, whatever it says.
  const std::string_view all = rest;
  const std::string_view first = take_word(rest);
  if (!rest.empty() && all[first.size()] != ' ')
    return line.error("Mosquitto takes a tab here for part of the topic: use a space");
  AclEntry entry{.filter = std::string(rest.empty() ? first : rest), .place = line.place};
  if (!rest.empty()) {
    const auto* const word = std::find_if(std::begin(kWords), std::end(kWords),
                                          [&](const auto& each) { return each.first == first; });
    if (word == std::end(kWords))
      return line.error("expected read, write, readwrite or deny, and found " + in_quotes(first));
    entry.access = word->second;
  }
  matcher::Filter filter;
  if (const auto error = filter.parse(entry.filter, matcher::Dialect::mqtt))
    return line.error(error->message);
  return entry;
}

}  // namespace

// No error quotes a line, which may hold a password.
Result<Passwords> parse_passwords(std::span<const SourceLine> lines, Remarks& remarks) {
  Passwords passwords;
  for (const SourceLine& line : lines) {
    const std::string_view text = line.text;
    const std::size_t colon = text.find(':');
    if (colon == std::string_view::npos || colon == 0) return line.error("expected USER:HASH");
    const std::string_view hash = trimmed(text.substr(colon + 1));
    if (!hash.starts_with('$'))
      return line.error("this password is not hashed: run mosquitto_passwd -U on the file");
    if (const Result<> sound = check_password_hash(hash); !sound)
      return line.error(sound.error().message);
    const std::string name(trimmed(text.substr(0, colon)));
    if (!passwords.insert_or_assign(name, hash).second)
      remarks.push_back(line.place + ": " + in_quotes(name) +
                        " has an earlier line too, which is left out");
  }
  return passwords;
}

Result<Acl> parse_acl(std::span<const SourceLine> lines) {
  Acl acl;
  std::vector<AclEntry>* section = &acl.anonymous;
  for (const SourceLine& line : lines) {
    std::string_view rest = line.text;
    const std::string_view word = take_word(rest);
    if (word == "user") {
      if (rest.empty()) return line.error("expected a name after user");
      section = &acl.users[std::string(rest)];
    } else if (word == "topic" || word == "pattern") {
      Result<AclEntry> entry = parse_entry(line, rest);
      if (!entry) return entry.error();
      (word == "topic" ? *section : acl.patterns).push_back(std::move(*entry));
    } else {
      return line.error("expected user, topic or pattern");
    }
  }
  return acl;
}

}  // namespace switchyard::import
