switchyard_library(matcher
  SOURCES arena.cpp filter.cpp matcher.cpp reclaimer.cpp relations.cpp scan.cpp table.cpp trie.cpp)
