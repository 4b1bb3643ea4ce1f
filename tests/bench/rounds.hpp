// Measures contenders in turn, round after round, so that the machine's drift falls on all of them alike.
#pragma once

#include <chrono>
#include <cstdio>
#include <fstream>
#include <functional>
#include <stdexcept>
#include <string>
#include <vector>

inline double seconds() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

/// The most memory that this process has had.
inline double peak_bytes() {
  std::ifstream status("/proc/self/status");
  std::string word;
  while (status >> word && word != "VmHWM:") continue;
  double kilobytes = 0;
  status >> kilobytes;
  return 1024 * kilobytes;
}

inline void expect(bool right, const std::string& what) {
  if (!right) throw std::runtime_error("wrong output: " + what);
}

struct Contender {
  std::string name;
  /// Runs one epoch, and gives the items that it delivered.
  std::function<double()> epoch;
};

/// Prints each contender's items a second, for each of nine rounds.
inline void race(const std::vector<Contender>& contenders) {
  for (int round = 0; round < 9; ++round) {
    for (const Contender& contender : contenders) {
      contender.epoch();
      const double start = seconds();
      double items = 0;
      while (seconds() - start < 0.2) items += contender.epoch();
      std::printf("%s\t%f\n", contender.name.c_str(), items / (seconds() - start));
    }
  }
}
