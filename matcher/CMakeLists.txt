switchyard_library(matcher
  SOURCES arena.cpp filter.cpp matcher.cpp reclaimer.cpp scan.cpp table.cpp trie.cpp)
