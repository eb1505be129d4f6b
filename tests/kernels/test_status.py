from nbtrain import Status


def test_each_status_has_its_own_message():
    assert len({status.message for status in Status}) == len(Status)
