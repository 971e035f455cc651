// Loops over the field table that the compiler unrolls. An algorithm is still written once, but
// each message type gets its own copy, in which offsets, tags and labels are constants.
#pragma once

#include <array>
#include <tuple>
#include <utility>

#include "proto/message_table.h"

namespace zonnx::detail {

/// In the order of Storage.
using MemberClasses = std::tuple<Scalar<int32_t>, Scalar<int64_t>, Scalar<float>, String,
                                 MessageRef, Numbers<int32_t>, Numbers<int64_t>, Numbers<uint64_t>,
                                 Numbers<float>, Numbers<double>, Strings, MessageRefs>;

template <Storage kStorage>
using MemberClass = std::tuple_element_t<static_cast<size_t>(kStorage), MemberClasses>;

/// Calls `visitor(field, member)` in order of number.
template <size_t kType, class AnyMessage, class Visitor>
void for_each_field(AnyMessage& message, Visitor&& visitor) {
  constexpr const Field* kFields = kFieldsByType[kType].data();
  [&]<size_t... kIndex>(std::index_sequence<kIndex...>) {
    (visitor(kFields[kIndex],
             member_as<MemberClass<kFields[kIndex].member.storage>>(message, kFields[kIndex])),
     ...);
  }(std::make_index_sequence<kFieldsByType[kType].size()>());
}

/// Flattening is what turns the table into constants. Whatever `run` calls that is rare or long
/// should be `gnu::noinline`, or there will be a copy of it for every field.
template <size_t kType, class Job, class AnyMessage, class... Arguments>
[[gnu::flatten]] auto run_as(Job& job, AnyMessage& message, Arguments... arguments) {
  return job.template run<kType>(message, arguments...);
}

/// Calls `job.run<kType>(message, arguments...)` for the type that `message` has.
template <class Job, class AnyMessage, class... Arguments>
auto run_for_type(Job& job, AnyMessage& message, Arguments... arguments) {
  static constexpr auto kByType = []<size_t... kType>(std::index_sequence<kType...>) {
    return std::array{&run_as<kType, Job, AnyMessage, Arguments...>...};
  }(std::make_index_sequence<std::size(kFieldsByType)>());
  return kByType[&message.type_info() - kMessageTypes](job, message, arguments...);
}

}  // namespace zonnx::detail
