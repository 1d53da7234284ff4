#include "analysis/names/names.h"
#include "tests/unit.h"

UNIT_TEST(a_call_is_labelled_with_its_subject_and_number)
{
    assert_string_equal(call_label(CALL_UVM_FREE, 0).text, "UVM_FREE");
    assert_string_equal(call_label(CALL_RM_ALLOC, 0x3e).text, "RM_ALLOC NV01_MEMORY_SYSTEM (0x3e)");
    assert_string_equal(call_label(CALL_RM_CONTROL, 0x2080110b).text,
                        "RM_CONTROL NV2080_CTRL_CMD_FIFO_DISABLE_CHANNELS (0x2080110b)");
    assert_string_equal(call_label(CALL_RM_VID_HEAP_CONTROL, 2).text,
                        "RM_VID_HEAP_CONTROL ALLOC_SIZE (0x2)");
}

UNIT_TEST(a_number_without_a_name_is_still_shown)
{
    assert_string_equal(call_label(CALL_RM_CONTROL, 0x20808159).text, "RM_CONTROL 0x20808159");
    assert_string_equal(call_label(CALL_RM_CONTROL, 0x3e).text, "RM_CONTROL 0x3e");
    assert_string_equal(call_label(CALL_IOCTL, 0xc01046d0).text, "ioctl 0xc01046d0");
    assert_string_equal(call_label(0x999, 0).text, "call 0x999");
    assert_string_equal(cuda_result_label(-1).text, "CUresult -1");
    assert_string_equal(rm_status_label(0x999, 580).text, "status 0x999");
    assert_null(process_state_name(-1));
}

UNIT_TEST(results_statuses_and_states_have_their_names)
{
    assert_string_equal(cuda_result_name(0), "CUDA_SUCCESS");
    assert_string_equal(cuda_result_label(600).text, "CUDA_ERROR_NOT_READY (600)");
    assert_string_equal(rm_status_name(0, 580), "NV_OK");
    assert_string_equal(rm_status_label(0x51, 580).text, "NV_ERR_NO_MEMORY (0x51)");
    assert_string_equal(rm_status_name(0xFFFF, 580), "NV_ERR_GENERIC");
    assert_string_equal(rm_status_name(0x8b, 580), "NV_ERR_DMA_XFER_FAILED");
    assert_string_equal(rm_status_name(0x8b, 595), "NV_ERR_OPERATION_ABORTED");
    assert_string_equal(rm_status_name(0x8c, 595), "NV_ERR_DMA_XFER_FAILED");
    assert_null(rm_status_name(0x8b, 0));
    assert_string_equal(cuda_result_name(917), "CUDA_ERROR_STREAM_DETACHED");
    assert_string_equal(process_state_name(2), "checkpointed");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_call_is_labelled_with_its_subject_and_number),
        cmocka_unit_test(a_number_without_a_name_is_still_shown),
        cmocka_unit_test(results_statuses_and_states_have_their_names),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
