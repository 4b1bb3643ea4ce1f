// What `map` takes: transforms of samples and of batches.
#pragma once

#include <functional>

#include "tensor.hpp"

namespace batchline {
inline namespace transforms {

/// Turns a batch into another.
template <typename InputBatch, typename OutputBatch>
class BatchTransform {
 public:
  using InputBatchType = InputBatch;
  using OutputBatchType = OutputBatch;

  virtual ~BatchTransform() = default;
  virtual OutputBatch apply_batch(InputBatch batch) = 0;
};

/// Turns each sample into another.
template <typename Input, typename Output>
class Transform : public BatchTransform<std::vector<Input>, std::vector<Output>> {
 public:
  using InputType = Input;
  using OutputType = Output;

  virtual Output apply(Input sample) = 0;

  std::vector<Output> apply_batch(std::vector<Input> batch) override {
    std::vector<Output> outputs;
    outputs.reserve(batch.size());
    for (auto&& sample : batch) outputs.push_back(apply(std::move(sample)));
    return outputs;
  }
};

template <typename Input, typename Output = Input>
class BatchLambda : public BatchTransform<Input, Output> {
 public:
  explicit BatchLambda(std::function<Output(Input)> function) : function_(std::move(function)) {}
  Output apply_batch(Input batch) override { return function_(std::move(batch)); }

 private:
  std::function<Output(Input)> function_;
};

template <typename Input, typename Output = Input>
class Lambda : public Transform<Input, Output> {
 public:
  explicit Lambda(std::function<Output(Input)> function) : function_(std::move(function)) {}
  Output apply(Input sample) override { return function_(std::move(sample)); }

 private:
  std::function<Output(Input)> function_;
};

/// Makes one value of a batch's samples: a class to derive from, and one that takes a function.
template <typename T, typename Batch = std::vector<T>>
using Collation = BatchTransform<Batch, T>;
template <typename T, typename Batch = std::vector<T>>
using Collate = BatchLambda<Batch, T>;

}  // namespace transforms

namespace detail {

/// The call is unqualified, so that another library's tensors are joined by that library's `stack`.
template <typename Sample, typename Member>
auto stack_member(std::vector<Sample>& samples, Member Sample::*member) {
  std::vector<Member> column;
  column.reserve(samples.size());
  for (Sample& sample : samples) column.push_back(std::move(sample.*member));
  return stack(column);
}

template <typename Data, typename Target>
auto stack_examples(std::vector<Example<Data, Target>>& samples) {
  auto data = stack_member(samples, &Example<Data, Target>::data);
  if constexpr (std::is_void_v<Target>) {
    return Example<decltype(data), void>(std::move(data));
  } else {
    auto target = stack_member(samples, &Example<Data, Target>::target);
    return Example<decltype(data), decltype(target)>(std::move(data), std::move(target));
  }
}

template <typename Sample>
using Stacked = decltype(stack_examples(std::declval<std::vector<Sample>&>()));

}  // namespace detail

inline namespace transforms {

/// Stacks a batch of Examples into one. Numbers and vectors of numbers become Tensors.
template <typename Sample = Example<>>
class Stack : public Collation<detail::Stacked<Sample>, std::vector<Sample>> {
 public:
  detail::Stacked<Sample> apply_batch(std::vector<Sample> samples) override { return detail::stack_examples(samples); }
};

}  // namespace transforms
}  // namespace batchline
