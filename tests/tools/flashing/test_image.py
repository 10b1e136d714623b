"""No ESP32 is at hand: esptool itself is only taken as far as its first try to reach the chip."""

import pytest

from hushmote.errors import UserError
from hushmote_tools.flashing import ports, procedure
from hushmote_tools.flashing.image import check_image, write_image
from tests.tools.flashing.test_flash import C3, answering

C3_FACTS = ("esp32", "ESP32C3 module with ESP32C3", (1, 26), 6)


def image(folder, chip_id=5, table_at=0x8000, magic=0xE9):
    data = bytearray(0x9000)
    data[0], data[12], data[table_at : table_at + 2] = magic, chip_id, b"\xaa\x50"
    (folder / "image.bin").write_bytes(data)
    return folder / "image.bin"


@pytest.fixture
def esptool_calls(tmp_path, monkeypatch):
    (tmp_path / "esptool.py").write_text(
        f"import sys\nprint(*sys.argv[1:], file=open({str(tmp_path / 'calls')!r}, 'a'))"
    )
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=":")
    (tmp_path / "calls").touch()
    return lambda: (tmp_path / "calls").read_text().splitlines()


def test_whole_images_pass_at_each_chips_offset(tmp_path):
    check_image(image(tmp_path), "esp32c3", 0)
    check_image(image(tmp_path, chip_id=0, table_at=0x7000), "esp32", 0x1000)
    with pytest.raises(UserError, match="only part of an image"):
        check_image(image(tmp_path, chip_id=0), "esp32", 0x1000)


@pytest.mark.parametrize(
    ("flaw", "complaint"),
    [({"chip_id": 9}, "is for the esp32s3, not the esp32c3"), ({"magic": ord("U")}, "is not an image")],
)
def test_a_wrong_image_is_never_written(desk, hushmote, tmp_path, esptool_calls, flaw, complaint):
    desk.declare(C3)
    assert complaint in hushmote(*desk.arguments, "--image", image(tmp_path, **flaw), fails=True)
    assert esptool_calls() == []


@pytest.mark.parametrize("has_files", [True, False])
def test_flash_is_erased_only_if_it_has_no_file_system(
    desk, hushmote, tmp_path, monkeypatch, esptool_calls, has_files
):
    desk.declare(C3)
    answering(monkeypatch, facts=C3_FACTS, **({} if has_files else {"space": (0, 0)}))
    hushmote(*desk.arguments, "--image", image(tmp_path), "--wait", 1, fails=True)  # it is no C3 after all
    write = f"--chip esp32c3 --port {desk.board.port} --baud 460800 write-flash%s 0x0 {tmp_path}/image.bin"
    assert esptool_calls() == [write % "", *([] if has_files else [write % " --erase-all"])]
    assert ("main.py" in desk.files()) == has_files


def test_esptool_takes_our_arguments_and_its_failure_is_passed_on(tmp_path, monkeypatch):
    monkeypatch.setattr("hushmote_tools.flashing.image._ENUMERATION_S", 0)
    (port := tmp_path / "port").touch()
    with pytest.raises(UserError, match=r"(?s)Could not open .*BOOT button"):
        write_image(image(tmp_path), "esp32c3", 0, str(port), erase=True)


def test_an_image_is_not_written_over_a_node_that_may_be_asleep(
    desk, hushmote, tmp_path, monkeypatch, esptool_calls
):
    desk.declare(C3)
    hushmote("provision", "hall", tmp_path / "files", "--site", desk.site.folder)
    desk.board.cut_power()
    monkeypatch.setattr(procedure, "AWAKE_S", 0.1)
    assert "add --discard-history" in hushmote(*desk.arguments, "--image", image(tmp_path), fails=True)
    assert esptool_calls() == []


def test_a_port_whose_name_goes_with_the_old_image_is_followed(desk, hushmote, tmp_path, monkeypatch):
    by_id, by_path = tmp_path / "usb-Espressif_Device", tmp_path / "by-path/usb-0:1.2:1.0"
    by_path.parent.mkdir()
    for name in (by_id, by_path):
        name.symlink_to(desk.board.port)
    (tmp_path / "esptool.py").write_text(
        f"import os, sys\nif os.path.lexists({str(by_id)!r}):\n os.remove({str(by_id)!r})\n sys.exit(2)"
    )
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=":")
    monkeypatch.setattr(ports, "BY_PATH", by_path.parent)
    monkeypatch.setattr("hushmote_tools.flashing.image._ENUMERATION_S", 0)
    desk.declare(C3)
    answering(monkeypatch, facts=C3_FACTS)
    arguments = *desk.arguments[:-1], by_id, "--image", image(tmp_path), "--wait", 1
    assert "the board is flashed" in hushmote(*arguments, fails=True)  # it is no C3 after all
    assert not by_id.is_symlink()
