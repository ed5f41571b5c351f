#pragma once

#include <stdexcept>

namespace kernhone {

// The job cannot go on. The message says where and what, and an indented second line what to do next.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// The fault is in what the user gave.
class InputError : public Error {
 public:
  using Error::Error;
};

// The job needs something that is not here yet, and can be resumed.
class Waiting : public Error {
 public:
  using Error::Error;
};

// The run's time limit has come.
class OutOfTime : public Waiting {
 public:
  OutOfTime() : Waiting("the time limit was reached") {}
};

}  // namespace kernhone
