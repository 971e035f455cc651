// What message_table.h needs to build the field table from the structs at compile time.
#pragma once

#include "zonnx/fields.h"

namespace zonnx::detail {

template <class T>
constexpr Storage kStorageOf = T::no_storage_is_defined_for_this_class;
template <>
inline constexpr Storage kStorageOf<Scalar<int32_t>> = Storage::kInt32;
template <>
inline constexpr Storage kStorageOf<Scalar<int64_t>> = Storage::kInt64;
template <>
inline constexpr Storage kStorageOf<Scalar<float>> = Storage::kFloat;
template <>
inline constexpr Storage kStorageOf<String> = Storage::kString;
template <class M>
constexpr Storage kStorageOf<Child<M>> = Storage::kChild;
template <>
inline constexpr Storage kStorageOf<Numbers<int32_t>> = Storage::kInt32s;
template <>
inline constexpr Storage kStorageOf<Numbers<int64_t>> = Storage::kInt64s;
template <>
inline constexpr Storage kStorageOf<Numbers<uint64_t>> = Storage::kUInt64s;
template <>
inline constexpr Storage kStorageOf<Numbers<float>> = Storage::kFloats;
template <>
inline constexpr Storage kStorageOf<Numbers<double>> = Storage::kDoubles;
template <>
inline constexpr Storage kStorageOf<Strings> = Storage::kStrings;
template <class M>
constexpr Storage kStorageOf<Messages<M>> = Storage::kMessages;

template <class T>
constexpr uint16_t kChildTypeOf = 0;
template <class M>
constexpr uint16_t kChildTypeOf<Child<M>> = M::kTypeIndex;
template <class M>
constexpr uint16_t kChildTypeOf<Messages<M>> = M::kTypeIndex;

template <class T>
constexpr Member member(uint16_t offset) {
  return {kStorageOf<T>, offset, kChildTypeOf<T>};
}

template <class M>
constexpr MessageType describe(std::string_view name, std::span<const Field> fields) {
  MessageType type{
      .name = name,
      .fields = fields,
      .by_number = {},
      .size = sizeof(M),
      .construct = [](void* block) -> Message* {
        prefetch_beyond(block, sizeof(M));
        return new (block) M;
      },
      .destruct =
          [](Message& message) {
            prefetch_beyond(&message, sizeof(M));
            static_cast<M&>(message).~M();
          },
  };
  // at() turns a field number beyond the table into a compile error.
  for (const Field& field : fields) type.by_number.at(field.number) = &field;
  return type;
}

}  // namespace zonnx::detail
