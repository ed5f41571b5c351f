#include "jit/background.hpp"

namespace kernhone::jit {

void Background::add(Task task) {
  const std::scoped_lock lock(mutex_);
  tasks_.push_back(std::move(task));
  if (!thread_.joinable()) {
    thread_ = std::jthread([this](const std::stop_token& stop) { serve(stop); });
  }
  changed_.notify_all();
}

std::size_t Background::count() const {
  const std::scoped_lock lock(mutex_);
  return tasks_.size();
}

void Background::wait() const {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return tasks_.empty(); });
}

void Background::serve(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  while (changed_.wait(lock, stop, [&] { return !tasks_.empty(); }) && !stop.stop_requested()) {
    const Task& task = tasks_.front();
    lock.unlock();
    task(stop);
    lock.lock();
    tasks_.pop_front();
    changed_.notify_all();
  }
}

}  // namespace kernhone::jit
