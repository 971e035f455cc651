# Generated from spec/messages.json by `make generate`. Do not edit.
from collections.abc import Iterable as _Iterable
from typing import Any as _Any
from typing import Final as _Final

from zonnx._messages._base import Message as Message
from zonnx._messages._base import RepeatedCompositeContainer as RepeatedCompositeContainer
from zonnx._messages._base import RepeatedScalarContainer as RepeatedScalarContainer
from zonnx._messages.enums import EnumTypeWrapper as _EnumTypeWrapper

class _EnumMeta(_EnumTypeWrapper, type): ...  # type: ignore[misc]

class Version(int, metaclass=_EnumMeta):
    _START_VERSION: _Final = 0
    IR_VERSION_2017_10_10: _Final = 1
    IR_VERSION_2017_10_30: _Final = 2
    IR_VERSION_2017_11_3: _Final = 3
    IR_VERSION_2019_1_22: _Final = 4
    IR_VERSION_2019_3_18: _Final = 5
    IR_VERSION_2019_9_19: _Final = 6
    IR_VERSION_2020_5_8: _Final = 7
    IR_VERSION_2021_7_30: _Final = 8
    IR_VERSION_2023_5_5: _Final = 9
    IR_VERSION_2024_3_25: _Final = 10
    IR_VERSION_2025_05_12: _Final = 11
    IR_VERSION_2025_08_26: _Final = 12
    IR_VERSION_2025_11_06: _Final = 13
    IR_VERSION: _Final = 14

_START_VERSION: _Final = 0
IR_VERSION_2017_10_10: _Final = 1
IR_VERSION_2017_10_30: _Final = 2
IR_VERSION_2017_11_3: _Final = 3
IR_VERSION_2019_1_22: _Final = 4
IR_VERSION_2019_3_18: _Final = 5
IR_VERSION_2019_9_19: _Final = 6
IR_VERSION_2020_5_8: _Final = 7
IR_VERSION_2021_7_30: _Final = 8
IR_VERSION_2023_5_5: _Final = 9
IR_VERSION_2024_3_25: _Final = 10
IR_VERSION_2025_05_12: _Final = 11
IR_VERSION_2025_08_26: _Final = 12
IR_VERSION_2025_11_06: _Final = 13
IR_VERSION: _Final = 14

class OperatorStatus(int, metaclass=_EnumMeta):
    EXPERIMENTAL: _Final = 0
    STABLE: _Final = 1

EXPERIMENTAL: _Final = 0
STABLE: _Final = 1

class AttributeProto(Message):
    class AttributeType(int, metaclass=_EnumMeta):
        UNDEFINED: _Final = 0
        FLOAT: _Final = 1
        INT: _Final = 2
        STRING: _Final = 3
        TENSOR: _Final = 4
        GRAPH: _Final = 5
        SPARSE_TENSOR: _Final = 11
        TYPE_PROTO: _Final = 13
        FLOATS: _Final = 6
        INTS: _Final = 7
        STRINGS: _Final = 8
        TENSORS: _Final = 9
        GRAPHS: _Final = 10
        SPARSE_TENSORS: _Final = 12
        TYPE_PROTOS: _Final = 14

    UNDEFINED: _Final = 0
    FLOAT: _Final = 1
    INT: _Final = 2
    STRING: _Final = 3
    TENSOR: _Final = 4
    GRAPH: _Final = 5
    SPARSE_TENSOR: _Final = 11
    TYPE_PROTO: _Final = 13
    FLOATS: _Final = 6
    INTS: _Final = 7
    STRINGS: _Final = 8
    TENSORS: _Final = 9
    GRAPHS: _Final = 10
    SPARSE_TENSORS: _Final = 12
    TYPE_PROTOS: _Final = 14
    NAME_FIELD_NUMBER: _Final = 1
    REF_ATTR_NAME_FIELD_NUMBER: _Final = 21
    DOC_STRING_FIELD_NUMBER: _Final = 13
    TYPE_FIELD_NUMBER: _Final = 20
    F_FIELD_NUMBER: _Final = 2
    I_FIELD_NUMBER: _Final = 3
    S_FIELD_NUMBER: _Final = 4
    T_FIELD_NUMBER: _Final = 5
    G_FIELD_NUMBER: _Final = 6
    SPARSE_TENSOR_FIELD_NUMBER: _Final = 22
    TP_FIELD_NUMBER: _Final = 14
    FLOATS_FIELD_NUMBER: _Final = 7
    INTS_FIELD_NUMBER: _Final = 8
    STRINGS_FIELD_NUMBER: _Final = 9
    TENSORS_FIELD_NUMBER: _Final = 10
    GRAPHS_FIELD_NUMBER: _Final = 11
    SPARSE_TENSORS_FIELD_NUMBER: _Final = 23
    TYPE_PROTOS_FIELD_NUMBER: _Final = 15
    name: str
    ref_attr_name: str
    doc_string: str
    type: int
    f: float
    i: int
    s: bytes
    @property
    def t(self) -> TensorProto: ...
    @property
    def g(self) -> GraphProto: ...
    @property
    def sparse_tensor(self) -> SparseTensorProto: ...
    @property
    def tp(self) -> TypeProto: ...
    @property
    def floats(self) -> RepeatedScalarContainer[float]: ...
    @property
    def ints(self) -> RepeatedScalarContainer[int]: ...
    @property
    def strings(self) -> RepeatedScalarContainer[bytes]: ...
    @property
    def tensors(self) -> RepeatedCompositeContainer[TensorProto]: ...
    @property
    def graphs(self) -> RepeatedCompositeContainer[GraphProto]: ...
    @property
    def sparse_tensors(self) -> RepeatedCompositeContainer[SparseTensorProto]: ...
    @property
    def type_protos(self) -> RepeatedCompositeContainer[TypeProto]: ...
    def __init__(
        self,
        *,
        name: str | bytes | None = None,
        ref_attr_name: str | bytes | None = None,
        doc_string: str | bytes | None = None,
        type: int | str | None = None,
        f: float | None = None,
        i: int | None = None,
        s: bytes | None = None,
        t: TensorProto | dict[str, _Any] | None = None,
        g: GraphProto | dict[str, _Any] | None = None,
        sparse_tensor: SparseTensorProto | dict[str, _Any] | None = None,
        tp: TypeProto | dict[str, _Any] | None = None,
        floats: _Iterable[float] | None = None,
        ints: _Iterable[int] | None = None,
        strings: _Iterable[bytes] | None = None,
        tensors: _Iterable[TensorProto | dict[str, _Any]] | None = None,
        graphs: _Iterable[GraphProto | dict[str, _Any]] | None = None,
        sparse_tensors: _Iterable[SparseTensorProto | dict[str, _Any]] | None = None,
        type_protos: _Iterable[TypeProto | dict[str, _Any]] | None = None,
    ) -> None: ...

class ValueInfoProto(Message):
    NAME_FIELD_NUMBER: _Final = 1
    TYPE_FIELD_NUMBER: _Final = 2
    DOC_STRING_FIELD_NUMBER: _Final = 3
    METADATA_PROPS_FIELD_NUMBER: _Final = 4
    name: str
    @property
    def type(self) -> TypeProto: ...
    doc_string: str
    @property
    def metadata_props(self) -> RepeatedCompositeContainer[StringStringEntryProto]: ...
    def __init__(
        self,
        *,
        name: str | bytes | None = None,
        type: TypeProto | dict[str, _Any] | None = None,
        doc_string: str | bytes | None = None,
        metadata_props: _Iterable[StringStringEntryProto | dict[str, _Any]] | None = None,
    ) -> None: ...

class NodeProto(Message):
    INPUT_FIELD_NUMBER: _Final = 1
    OUTPUT_FIELD_NUMBER: _Final = 2
    NAME_FIELD_NUMBER: _Final = 3
    OP_TYPE_FIELD_NUMBER: _Final = 4
    DOMAIN_FIELD_NUMBER: _Final = 7
    OVERLOAD_FIELD_NUMBER: _Final = 8
    ATTRIBUTE_FIELD_NUMBER: _Final = 5
    DOC_STRING_FIELD_NUMBER: _Final = 6
    METADATA_PROPS_FIELD_NUMBER: _Final = 9
    DEVICE_CONFIGURATIONS_FIELD_NUMBER: _Final = 10
    @property
    def input(self) -> RepeatedScalarContainer[str]: ...
    @property
    def output(self) -> RepeatedScalarContainer[str]: ...
    name: str
    op_type: str
    domain: str
    overload: str
    @property
    def attribute(self) -> RepeatedCompositeContainer[AttributeProto]: ...
    doc_string: str
    @property
    def metadata_props(self) -> RepeatedCompositeContainer[StringStringEntryProto]: ...
    @property
    def device_configurations(self) -> RepeatedCompositeContainer[NodeDeviceConfigurationProto]: ...
    def __init__(
        self,
        *,
        input: _Iterable[str | bytes] | None = None,
        output: _Iterable[str | bytes] | None = None,
        name: str | bytes | None = None,
        op_type: str | bytes | None = None,
        domain: str | bytes | None = None,
        overload: str | bytes | None = None,
        attribute: _Iterable[AttributeProto | dict[str, _Any]] | None = None,
        doc_string: str | bytes | None = None,
        metadata_props: _Iterable[StringStringEntryProto | dict[str, _Any]] | None = None,
        device_configurations: _Iterable[NodeDeviceConfigurationProto | dict[str, _Any]]
        | None = None,
    ) -> None: ...

class IntIntListEntryProto(Message):
    KEY_FIELD_NUMBER: _Final = 1
    VALUE_FIELD_NUMBER: _Final = 2
    key: int
    @property
    def value(self) -> RepeatedScalarContainer[int]: ...
    def __init__(self, *, key: int | None = None, value: _Iterable[int] | None = None) -> None: ...

class NodeDeviceConfigurationProto(Message):
    CONFIGURATION_ID_FIELD_NUMBER: _Final = 1
    SHARDING_SPEC_FIELD_NUMBER: _Final = 2
    PIPELINE_STAGE_FIELD_NUMBER: _Final = 3
    configuration_id: str
    @property
    def sharding_spec(self) -> RepeatedCompositeContainer[ShardingSpecProto]: ...
    pipeline_stage: int
    def __init__(
        self,
        *,
        configuration_id: str | bytes | None = None,
        sharding_spec: _Iterable[ShardingSpecProto | dict[str, _Any]] | None = None,
        pipeline_stage: int | None = None,
    ) -> None: ...

class ShardingSpecProto(Message):
    TENSOR_NAME_FIELD_NUMBER: _Final = 1
    DEVICE_FIELD_NUMBER: _Final = 2
    INDEX_TO_DEVICE_GROUP_MAP_FIELD_NUMBER: _Final = 3
    SHARDED_DIM_FIELD_NUMBER: _Final = 4
    tensor_name: str
    @property
    def device(self) -> RepeatedScalarContainer[int]: ...
    @property
    def index_to_device_group_map(self) -> RepeatedCompositeContainer[IntIntListEntryProto]: ...
    @property
    def sharded_dim(self) -> RepeatedCompositeContainer[ShardedDimProto]: ...
    def __init__(
        self,
        *,
        tensor_name: str | bytes | None = None,
        device: _Iterable[int] | None = None,
        index_to_device_group_map: _Iterable[IntIntListEntryProto | dict[str, _Any]] | None = None,
        sharded_dim: _Iterable[ShardedDimProto | dict[str, _Any]] | None = None,
    ) -> None: ...

class ShardedDimProto(Message):
    AXIS_FIELD_NUMBER: _Final = 1
    SIMPLE_SHARDING_FIELD_NUMBER: _Final = 2
    axis: int
    @property
    def simple_sharding(self) -> RepeatedCompositeContainer[SimpleShardedDimProto]: ...
    def __init__(
        self,
        *,
        axis: int | None = None,
        simple_sharding: _Iterable[SimpleShardedDimProto | dict[str, _Any]] | None = None,
    ) -> None: ...

class SimpleShardedDimProto(Message):
    DIM_VALUE_FIELD_NUMBER: _Final = 1
    DIM_PARAM_FIELD_NUMBER: _Final = 2
    NUM_SHARDS_FIELD_NUMBER: _Final = 3
    dim_value: int
    dim_param: str
    num_shards: int
    def __init__(
        self,
        *,
        dim_value: int | None = None,
        dim_param: str | bytes | None = None,
        num_shards: int | None = None,
    ) -> None: ...

class TrainingInfoProto(Message):
    INITIALIZATION_FIELD_NUMBER: _Final = 1
    ALGORITHM_FIELD_NUMBER: _Final = 2
    INITIALIZATION_BINDING_FIELD_NUMBER: _Final = 3
    UPDATE_BINDING_FIELD_NUMBER: _Final = 4
    @property
    def initialization(self) -> GraphProto: ...
    @property
    def algorithm(self) -> GraphProto: ...
    @property
    def initialization_binding(self) -> RepeatedCompositeContainer[StringStringEntryProto]: ...
    @property
    def update_binding(self) -> RepeatedCompositeContainer[StringStringEntryProto]: ...
    def __init__(
        self,
        *,
        initialization: GraphProto | dict[str, _Any] | None = None,
        algorithm: GraphProto | dict[str, _Any] | None = None,
        initialization_binding: _Iterable[StringStringEntryProto | dict[str, _Any]] | None = None,
        update_binding: _Iterable[StringStringEntryProto | dict[str, _Any]] | None = None,
    ) -> None: ...

class ModelProto(Message):
    IR_VERSION_FIELD_NUMBER: _Final = 1
    OPSET_IMPORT_FIELD_NUMBER: _Final = 8
    PRODUCER_NAME_FIELD_NUMBER: _Final = 2
    PRODUCER_VERSION_FIELD_NUMBER: _Final = 3
    DOMAIN_FIELD_NUMBER: _Final = 4
    MODEL_VERSION_FIELD_NUMBER: _Final = 5
    DOC_STRING_FIELD_NUMBER: _Final = 6
    GRAPH_FIELD_NUMBER: _Final = 7
    METADATA_PROPS_FIELD_NUMBER: _Final = 14
    TRAINING_INFO_FIELD_NUMBER: _Final = 20
    FUNCTIONS_FIELD_NUMBER: _Final = 25
    CONFIGURATION_FIELD_NUMBER: _Final = 26
    ir_version: int
    @property
    def opset_import(self) -> RepeatedCompositeContainer[OperatorSetIdProto]: ...
    producer_name: str
    producer_version: str
    domain: str
    model_version: int
    doc_string: str
    @property
    def graph(self) -> GraphProto: ...
    @property
    def metadata_props(self) -> RepeatedCompositeContainer[StringStringEntryProto]: ...
    @property
    def training_info(self) -> RepeatedCompositeContainer[TrainingInfoProto]: ...
    @property
    def functions(self) -> RepeatedCompositeContainer[FunctionProto]: ...
    @property
    def configuration(self) -> RepeatedCompositeContainer[DeviceConfigurationProto]: ...
    def __init__(
        self,
        *,
        ir_version: int | None = None,
        opset_import: _Iterable[OperatorSetIdProto | dict[str, _Any]] | None = None,
        producer_name: str | bytes | None = None,
        producer_version: str | bytes | None = None,
        domain: str | bytes | None = None,
        model_version: int | None = None,
        doc_string: str | bytes | None = None,
        graph: GraphProto | dict[str, _Any] | None = None,
        metadata_props: _Iterable[StringStringEntryProto | dict[str, _Any]] | None = None,
        training_info: _Iterable[TrainingInfoProto | dict[str, _Any]] | None = None,
        functions: _Iterable[FunctionProto | dict[str, _Any]] | None = None,
        configuration: _Iterable[DeviceConfigurationProto | dict[str, _Any]] | None = None,
    ) -> None: ...

class DeviceConfigurationProto(Message):
    NAME_FIELD_NUMBER: _Final = 1
    NUM_DEVICES_FIELD_NUMBER: _Final = 2
    DEVICE_FIELD_NUMBER: _Final = 3
    name: str
    num_devices: int
    @property
    def device(self) -> RepeatedScalarContainer[str]: ...
    def __init__(
        self,
        *,
        name: str | bytes | None = None,
        num_devices: int | None = None,
        device: _Iterable[str | bytes] | None = None,
    ) -> None: ...

class StringStringEntryProto(Message):
    KEY_FIELD_NUMBER: _Final = 1
    VALUE_FIELD_NUMBER: _Final = 2
    key: str
    value: str
    def __init__(
        self, *, key: str | bytes | None = None, value: str | bytes | None = None
    ) -> None: ...

class TensorAnnotation(Message):
    TENSOR_NAME_FIELD_NUMBER: _Final = 1
    QUANT_PARAMETER_TENSOR_NAMES_FIELD_NUMBER: _Final = 2
    tensor_name: str
    @property
    def quant_parameter_tensor_names(
        self,
    ) -> RepeatedCompositeContainer[StringStringEntryProto]: ...
    def __init__(
        self,
        *,
        tensor_name: str | bytes | None = None,
        quant_parameter_tensor_names: _Iterable[StringStringEntryProto | dict[str, _Any]]
        | None = None,
    ) -> None: ...

class GraphProto(Message):
    NODE_FIELD_NUMBER: _Final = 1
    NAME_FIELD_NUMBER: _Final = 2
    INITIALIZER_FIELD_NUMBER: _Final = 5
    SPARSE_INITIALIZER_FIELD_NUMBER: _Final = 15
    DOC_STRING_FIELD_NUMBER: _Final = 10
    INPUT_FIELD_NUMBER: _Final = 11
    OUTPUT_FIELD_NUMBER: _Final = 12
    VALUE_INFO_FIELD_NUMBER: _Final = 13
    QUANTIZATION_ANNOTATION_FIELD_NUMBER: _Final = 14
    METADATA_PROPS_FIELD_NUMBER: _Final = 16
    @property
    def node(self) -> RepeatedCompositeContainer[NodeProto]: ...
    name: str
    @property
    def initializer(self) -> RepeatedCompositeContainer[TensorProto]: ...
    @property
    def sparse_initializer(self) -> RepeatedCompositeContainer[SparseTensorProto]: ...
    doc_string: str
    @property
    def input(self) -> RepeatedCompositeContainer[ValueInfoProto]: ...
    @property
    def output(self) -> RepeatedCompositeContainer[ValueInfoProto]: ...
    @property
    def value_info(self) -> RepeatedCompositeContainer[ValueInfoProto]: ...
    @property
    def quantization_annotation(self) -> RepeatedCompositeContainer[TensorAnnotation]: ...
    @property
    def metadata_props(self) -> RepeatedCompositeContainer[StringStringEntryProto]: ...
    def __init__(
        self,
        *,
        node: _Iterable[NodeProto | dict[str, _Any]] | None = None,
        name: str | bytes | None = None,
        initializer: _Iterable[TensorProto | dict[str, _Any]] | None = None,
        sparse_initializer: _Iterable[SparseTensorProto | dict[str, _Any]] | None = None,
        doc_string: str | bytes | None = None,
        input: _Iterable[ValueInfoProto | dict[str, _Any]] | None = None,
        output: _Iterable[ValueInfoProto | dict[str, _Any]] | None = None,
        value_info: _Iterable[ValueInfoProto | dict[str, _Any]] | None = None,
        quantization_annotation: _Iterable[TensorAnnotation | dict[str, _Any]] | None = None,
        metadata_props: _Iterable[StringStringEntryProto | dict[str, _Any]] | None = None,
    ) -> None: ...

class TensorProto(Message):
    class DataType(int, metaclass=_EnumMeta):
        UNDEFINED: _Final = 0
        FLOAT: _Final = 1
        UINT8: _Final = 2
        INT8: _Final = 3
        UINT16: _Final = 4
        INT16: _Final = 5
        INT32: _Final = 6
        INT64: _Final = 7
        STRING: _Final = 8
        BOOL: _Final = 9
        FLOAT16: _Final = 10
        DOUBLE: _Final = 11
        UINT32: _Final = 12
        UINT64: _Final = 13
        COMPLEX64: _Final = 14
        COMPLEX128: _Final = 15
        BFLOAT16: _Final = 16
        FLOAT8E4M3FN: _Final = 17
        FLOAT8E4M3FNUZ: _Final = 18
        FLOAT8E5M2: _Final = 19
        FLOAT8E5M2FNUZ: _Final = 20
        UINT4: _Final = 21
        INT4: _Final = 22
        FLOAT4E2M1: _Final = 23
        FLOAT8E8M0: _Final = 24
        UINT2: _Final = 25
        INT2: _Final = 26
        FLOAT6E2M3: _Final = 27
        FLOAT6E3M2: _Final = 28

    UNDEFINED: _Final = 0
    FLOAT: _Final = 1
    UINT8: _Final = 2
    INT8: _Final = 3
    UINT16: _Final = 4
    INT16: _Final = 5
    INT32: _Final = 6
    INT64: _Final = 7
    STRING: _Final = 8
    BOOL: _Final = 9
    FLOAT16: _Final = 10
    DOUBLE: _Final = 11
    UINT32: _Final = 12
    UINT64: _Final = 13
    COMPLEX64: _Final = 14
    COMPLEX128: _Final = 15
    BFLOAT16: _Final = 16
    FLOAT8E4M3FN: _Final = 17
    FLOAT8E4M3FNUZ: _Final = 18
    FLOAT8E5M2: _Final = 19
    FLOAT8E5M2FNUZ: _Final = 20
    UINT4: _Final = 21
    INT4: _Final = 22
    FLOAT4E2M1: _Final = 23
    FLOAT8E8M0: _Final = 24
    UINT2: _Final = 25
    INT2: _Final = 26
    FLOAT6E2M3: _Final = 27
    FLOAT6E3M2: _Final = 28
    class DataLocation(int, metaclass=_EnumMeta):
        DEFAULT: _Final = 0
        EXTERNAL: _Final = 1

    DEFAULT: _Final = 0
    EXTERNAL: _Final = 1
    class Segment(Message):
        BEGIN_FIELD_NUMBER: _Final = 1
        END_FIELD_NUMBER: _Final = 2
        begin: int
        end: int
        def __init__(self, *, begin: int | None = None, end: int | None = None) -> None: ...

    DIMS_FIELD_NUMBER: _Final = 1
    DATA_TYPE_FIELD_NUMBER: _Final = 2
    SEGMENT_FIELD_NUMBER: _Final = 3
    FLOAT_DATA_FIELD_NUMBER: _Final = 4
    INT32_DATA_FIELD_NUMBER: _Final = 5
    STRING_DATA_FIELD_NUMBER: _Final = 6
    INT64_DATA_FIELD_NUMBER: _Final = 7
    NAME_FIELD_NUMBER: _Final = 8
    DOC_STRING_FIELD_NUMBER: _Final = 12
    RAW_DATA_FIELD_NUMBER: _Final = 9
    EXTERNAL_DATA_FIELD_NUMBER: _Final = 13
    DATA_LOCATION_FIELD_NUMBER: _Final = 14
    DOUBLE_DATA_FIELD_NUMBER: _Final = 10
    UINT64_DATA_FIELD_NUMBER: _Final = 11
    METADATA_PROPS_FIELD_NUMBER: _Final = 16
    @property
    def dims(self) -> RepeatedScalarContainer[int]: ...
    data_type: int
    @property
    def segment(self) -> TensorProto.Segment: ...
    @property
    def float_data(self) -> RepeatedScalarContainer[float]: ...
    @property
    def int32_data(self) -> RepeatedScalarContainer[int]: ...
    @property
    def string_data(self) -> RepeatedScalarContainer[bytes]: ...
    @property
    def int64_data(self) -> RepeatedScalarContainer[int]: ...
    name: str
    doc_string: str
    raw_data: bytes
    @property
    def external_data(self) -> RepeatedCompositeContainer[StringStringEntryProto]: ...
    data_location: int
    @property
    def double_data(self) -> RepeatedScalarContainer[float]: ...
    @property
    def uint64_data(self) -> RepeatedScalarContainer[int]: ...
    @property
    def metadata_props(self) -> RepeatedCompositeContainer[StringStringEntryProto]: ...
    def __init__(
        self,
        *,
        dims: _Iterable[int] | None = None,
        data_type: int | None = None,
        segment: TensorProto.Segment | dict[str, _Any] | None = None,
        float_data: _Iterable[float] | None = None,
        int32_data: _Iterable[int] | None = None,
        string_data: _Iterable[bytes] | None = None,
        int64_data: _Iterable[int] | None = None,
        name: str | bytes | None = None,
        doc_string: str | bytes | None = None,
        raw_data: bytes | None = None,
        external_data: _Iterable[StringStringEntryProto | dict[str, _Any]] | None = None,
        data_location: int | str | None = None,
        double_data: _Iterable[float] | None = None,
        uint64_data: _Iterable[int] | None = None,
        metadata_props: _Iterable[StringStringEntryProto | dict[str, _Any]] | None = None,
    ) -> None: ...

class SparseTensorProto(Message):
    VALUES_FIELD_NUMBER: _Final = 1
    INDICES_FIELD_NUMBER: _Final = 2
    DIMS_FIELD_NUMBER: _Final = 3
    @property
    def values(self) -> TensorProto: ...
    @property
    def indices(self) -> TensorProto: ...
    @property
    def dims(self) -> RepeatedScalarContainer[int]: ...
    def __init__(
        self,
        *,
        values: TensorProto | dict[str, _Any] | None = None,
        indices: TensorProto | dict[str, _Any] | None = None,
        dims: _Iterable[int] | None = None,
    ) -> None: ...

class TensorShapeProto(Message):
    class Dimension(Message):
        DIM_VALUE_FIELD_NUMBER: _Final = 1
        DIM_PARAM_FIELD_NUMBER: _Final = 2
        DENOTATION_FIELD_NUMBER: _Final = 3
        dim_value: int
        dim_param: str
        denotation: str
        def __init__(
            self,
            *,
            dim_value: int | None = None,
            dim_param: str | bytes | None = None,
            denotation: str | bytes | None = None,
        ) -> None: ...

    DIM_FIELD_NUMBER: _Final = 1
    @property
    def dim(self) -> RepeatedCompositeContainer[TensorShapeProto.Dimension]: ...
    def __init__(
        self, *, dim: _Iterable[TensorShapeProto.Dimension | dict[str, _Any]] | None = None
    ) -> None: ...

class TypeProto(Message):
    class Tensor(Message):
        ELEM_TYPE_FIELD_NUMBER: _Final = 1
        SHAPE_FIELD_NUMBER: _Final = 2
        elem_type: int
        @property
        def shape(self) -> TensorShapeProto: ...
        def __init__(
            self,
            *,
            elem_type: int | None = None,
            shape: TensorShapeProto | dict[str, _Any] | None = None,
        ) -> None: ...

    class Sequence(Message):
        ELEM_TYPE_FIELD_NUMBER: _Final = 1
        @property
        def elem_type(self) -> TypeProto: ...
        def __init__(self, *, elem_type: TypeProto | dict[str, _Any] | None = None) -> None: ...

    class Map(Message):
        KEY_TYPE_FIELD_NUMBER: _Final = 1
        VALUE_TYPE_FIELD_NUMBER: _Final = 2
        key_type: int
        @property
        def value_type(self) -> TypeProto: ...
        def __init__(
            self,
            *,
            key_type: int | None = None,
            value_type: TypeProto | dict[str, _Any] | None = None,
        ) -> None: ...

    class Optional(Message):
        ELEM_TYPE_FIELD_NUMBER: _Final = 1
        @property
        def elem_type(self) -> TypeProto: ...
        def __init__(self, *, elem_type: TypeProto | dict[str, _Any] | None = None) -> None: ...

    class SparseTensor(Message):
        ELEM_TYPE_FIELD_NUMBER: _Final = 1
        SHAPE_FIELD_NUMBER: _Final = 2
        elem_type: int
        @property
        def shape(self) -> TensorShapeProto: ...
        def __init__(
            self,
            *,
            elem_type: int | None = None,
            shape: TensorShapeProto | dict[str, _Any] | None = None,
        ) -> None: ...

    class Opaque(Message):
        DOMAIN_FIELD_NUMBER: _Final = 1
        NAME_FIELD_NUMBER: _Final = 2
        domain: str
        name: str
        def __init__(
            self, *, domain: str | bytes | None = None, name: str | bytes | None = None
        ) -> None: ...

    TENSOR_TYPE_FIELD_NUMBER: _Final = 1
    SEQUENCE_TYPE_FIELD_NUMBER: _Final = 4
    MAP_TYPE_FIELD_NUMBER: _Final = 5
    OPTIONAL_TYPE_FIELD_NUMBER: _Final = 9
    SPARSE_TENSOR_TYPE_FIELD_NUMBER: _Final = 8
    OPAQUE_TYPE_FIELD_NUMBER: _Final = 7
    DENOTATION_FIELD_NUMBER: _Final = 6
    @property
    def tensor_type(self) -> TypeProto.Tensor: ...
    @property
    def sequence_type(self) -> TypeProto.Sequence: ...
    @property
    def map_type(self) -> TypeProto.Map: ...
    @property
    def optional_type(self) -> TypeProto.Optional: ...
    @property
    def sparse_tensor_type(self) -> TypeProto.SparseTensor: ...
    @property
    def opaque_type(self) -> TypeProto.Opaque: ...
    denotation: str
    def __init__(
        self,
        *,
        tensor_type: TypeProto.Tensor | dict[str, _Any] | None = None,
        sequence_type: TypeProto.Sequence | dict[str, _Any] | None = None,
        map_type: TypeProto.Map | dict[str, _Any] | None = None,
        optional_type: TypeProto.Optional | dict[str, _Any] | None = None,
        sparse_tensor_type: TypeProto.SparseTensor | dict[str, _Any] | None = None,
        opaque_type: TypeProto.Opaque | dict[str, _Any] | None = None,
        denotation: str | bytes | None = None,
    ) -> None: ...

class OperatorSetIdProto(Message):
    DOMAIN_FIELD_NUMBER: _Final = 1
    VERSION_FIELD_NUMBER: _Final = 2
    domain: str
    version: int
    def __init__(
        self, *, domain: str | bytes | None = None, version: int | None = None
    ) -> None: ...

class FunctionProto(Message):
    NAME_FIELD_NUMBER: _Final = 1
    INPUT_FIELD_NUMBER: _Final = 4
    OUTPUT_FIELD_NUMBER: _Final = 5
    ATTRIBUTE_FIELD_NUMBER: _Final = 6
    ATTRIBUTE_PROTO_FIELD_NUMBER: _Final = 11
    NODE_FIELD_NUMBER: _Final = 7
    DOC_STRING_FIELD_NUMBER: _Final = 8
    OPSET_IMPORT_FIELD_NUMBER: _Final = 9
    DOMAIN_FIELD_NUMBER: _Final = 10
    OVERLOAD_FIELD_NUMBER: _Final = 13
    VALUE_INFO_FIELD_NUMBER: _Final = 12
    METADATA_PROPS_FIELD_NUMBER: _Final = 14
    name: str
    @property
    def input(self) -> RepeatedScalarContainer[str]: ...
    @property
    def output(self) -> RepeatedScalarContainer[str]: ...
    @property
    def attribute(self) -> RepeatedScalarContainer[str]: ...
    @property
    def attribute_proto(self) -> RepeatedCompositeContainer[AttributeProto]: ...
    @property
    def node(self) -> RepeatedCompositeContainer[NodeProto]: ...
    doc_string: str
    @property
    def opset_import(self) -> RepeatedCompositeContainer[OperatorSetIdProto]: ...
    domain: str
    overload: str
    @property
    def value_info(self) -> RepeatedCompositeContainer[ValueInfoProto]: ...
    @property
    def metadata_props(self) -> RepeatedCompositeContainer[StringStringEntryProto]: ...
    def __init__(
        self,
        *,
        name: str | bytes | None = None,
        input: _Iterable[str | bytes] | None = None,
        output: _Iterable[str | bytes] | None = None,
        attribute: _Iterable[str | bytes] | None = None,
        attribute_proto: _Iterable[AttributeProto | dict[str, _Any]] | None = None,
        node: _Iterable[NodeProto | dict[str, _Any]] | None = None,
        doc_string: str | bytes | None = None,
        opset_import: _Iterable[OperatorSetIdProto | dict[str, _Any]] | None = None,
        domain: str | bytes | None = None,
        overload: str | bytes | None = None,
        value_info: _Iterable[ValueInfoProto | dict[str, _Any]] | None = None,
        metadata_props: _Iterable[StringStringEntryProto | dict[str, _Any]] | None = None,
    ) -> None: ...

class SequenceProto(Message):
    class DataType(int, metaclass=_EnumMeta):
        UNDEFINED: _Final = 0
        TENSOR: _Final = 1
        SPARSE_TENSOR: _Final = 2
        SEQUENCE: _Final = 3
        MAP: _Final = 4
        OPTIONAL: _Final = 5

    UNDEFINED: _Final = 0
    TENSOR: _Final = 1
    SPARSE_TENSOR: _Final = 2
    SEQUENCE: _Final = 3
    MAP: _Final = 4
    OPTIONAL: _Final = 5
    NAME_FIELD_NUMBER: _Final = 1
    ELEM_TYPE_FIELD_NUMBER: _Final = 2
    TENSOR_VALUES_FIELD_NUMBER: _Final = 3
    SPARSE_TENSOR_VALUES_FIELD_NUMBER: _Final = 4
    SEQUENCE_VALUES_FIELD_NUMBER: _Final = 5
    MAP_VALUES_FIELD_NUMBER: _Final = 6
    OPTIONAL_VALUES_FIELD_NUMBER: _Final = 7
    name: str
    elem_type: int
    @property
    def tensor_values(self) -> RepeatedCompositeContainer[TensorProto]: ...
    @property
    def sparse_tensor_values(self) -> RepeatedCompositeContainer[SparseTensorProto]: ...
    @property
    def sequence_values(self) -> RepeatedCompositeContainer[SequenceProto]: ...
    @property
    def map_values(self) -> RepeatedCompositeContainer[MapProto]: ...
    @property
    def optional_values(self) -> RepeatedCompositeContainer[OptionalProto]: ...
    def __init__(
        self,
        *,
        name: str | bytes | None = None,
        elem_type: int | None = None,
        tensor_values: _Iterable[TensorProto | dict[str, _Any]] | None = None,
        sparse_tensor_values: _Iterable[SparseTensorProto | dict[str, _Any]] | None = None,
        sequence_values: _Iterable[SequenceProto | dict[str, _Any]] | None = None,
        map_values: _Iterable[MapProto | dict[str, _Any]] | None = None,
        optional_values: _Iterable[OptionalProto | dict[str, _Any]] | None = None,
    ) -> None: ...

class MapProto(Message):
    NAME_FIELD_NUMBER: _Final = 1
    KEY_TYPE_FIELD_NUMBER: _Final = 2
    KEYS_FIELD_NUMBER: _Final = 3
    STRING_KEYS_FIELD_NUMBER: _Final = 4
    VALUES_FIELD_NUMBER: _Final = 5
    name: str
    key_type: int
    @property
    def keys(self) -> RepeatedScalarContainer[int]: ...
    @property
    def string_keys(self) -> RepeatedScalarContainer[bytes]: ...
    @property
    def values(self) -> SequenceProto: ...
    def __init__(
        self,
        *,
        name: str | bytes | None = None,
        key_type: int | None = None,
        keys: _Iterable[int] | None = None,
        string_keys: _Iterable[bytes] | None = None,
        values: SequenceProto | dict[str, _Any] | None = None,
    ) -> None: ...

class OptionalProto(Message):
    class DataType(int, metaclass=_EnumMeta):
        UNDEFINED: _Final = 0
        TENSOR: _Final = 1
        SPARSE_TENSOR: _Final = 2
        SEQUENCE: _Final = 3
        MAP: _Final = 4
        OPTIONAL: _Final = 5

    UNDEFINED: _Final = 0
    TENSOR: _Final = 1
    SPARSE_TENSOR: _Final = 2
    SEQUENCE: _Final = 3
    MAP: _Final = 4
    OPTIONAL: _Final = 5
    NAME_FIELD_NUMBER: _Final = 1
    ELEM_TYPE_FIELD_NUMBER: _Final = 2
    TENSOR_VALUE_FIELD_NUMBER: _Final = 3
    SPARSE_TENSOR_VALUE_FIELD_NUMBER: _Final = 4
    SEQUENCE_VALUE_FIELD_NUMBER: _Final = 5
    MAP_VALUE_FIELD_NUMBER: _Final = 6
    OPTIONAL_VALUE_FIELD_NUMBER: _Final = 7
    name: str
    elem_type: int
    @property
    def tensor_value(self) -> TensorProto: ...
    @property
    def sparse_tensor_value(self) -> SparseTensorProto: ...
    @property
    def sequence_value(self) -> SequenceProto: ...
    @property
    def map_value(self) -> MapProto: ...
    @property
    def optional_value(self) -> OptionalProto: ...
    def __init__(
        self,
        *,
        name: str | bytes | None = None,
        elem_type: int | None = None,
        tensor_value: TensorProto | dict[str, _Any] | None = None,
        sparse_tensor_value: SparseTensorProto | dict[str, _Any] | None = None,
        sequence_value: SequenceProto | dict[str, _Any] | None = None,
        map_value: MapProto | dict[str, _Any] | None = None,
        optional_value: OptionalProto | dict[str, _Any] | None = None,
    ) -> None: ...

class OperatorProto(Message):
    OP_TYPE_FIELD_NUMBER: _Final = 1
    SINCE_VERSION_FIELD_NUMBER: _Final = 2
    STATUS_FIELD_NUMBER: _Final = 3
    DOC_STRING_FIELD_NUMBER: _Final = 10
    op_type: str
    since_version: int
    status: int
    doc_string: str
    def __init__(
        self,
        *,
        op_type: str | bytes | None = None,
        since_version: int | None = None,
        status: int | str | None = None,
        doc_string: str | bytes | None = None,
    ) -> None: ...

class OperatorSetProto(Message):
    MAGIC_FIELD_NUMBER: _Final = 1
    IR_VERSION_FIELD_NUMBER: _Final = 2
    IR_VERSION_PRERELEASE_FIELD_NUMBER: _Final = 3
    IR_BUILD_METADATA_FIELD_NUMBER: _Final = 7
    DOMAIN_FIELD_NUMBER: _Final = 4
    OPSET_VERSION_FIELD_NUMBER: _Final = 5
    DOC_STRING_FIELD_NUMBER: _Final = 6
    OPERATOR_FIELD_NUMBER: _Final = 8
    FUNCTIONS_FIELD_NUMBER: _Final = 9
    magic: str
    ir_version: int
    ir_version_prerelease: str
    ir_build_metadata: str
    domain: str
    opset_version: int
    doc_string: str
    @property
    def operator(self) -> RepeatedCompositeContainer[OperatorProto]: ...
    @property
    def functions(self) -> RepeatedCompositeContainer[FunctionProto]: ...
    def __init__(
        self,
        *,
        magic: str | bytes | None = None,
        ir_version: int | None = None,
        ir_version_prerelease: str | bytes | None = None,
        ir_build_metadata: str | bytes | None = None,
        domain: str | bytes | None = None,
        opset_version: int | None = None,
        doc_string: str | bytes | None = None,
        operator: _Iterable[OperatorProto | dict[str, _Any]] | None = None,
        functions: _Iterable[FunctionProto | dict[str, _Any]] | None = None,
    ) -> None: ...
