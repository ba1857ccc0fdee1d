"""The numbers written here are PaddlePaddle 3.3.1's."""

import wave

import numpy as np
import pytest
import scipy.fft
import scipy.signal

import sampan
from sampan import audio
from sampan.audio import features
from sampan.audio import functional as AF
from tests.ops.gradients import check_against_finite_differences
from tests.ops.sample import to_tensor


def close(actual, expected):
    np.testing.assert_allclose(np.asarray(actual), expected, rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize("htk, mels", [(False, [0, 7.5, 25.08188]), (True, [0, 607.44592, 1521.3596])])
def test_mel_scale(htk, mels):
    hertz = [0.0, 500.0, 2000.0]
    close([AF.hz_to_mel(value, htk) for value in hertz], mels)
    close([AF.mel_to_hz(value, htk) for value in mels], hertz)
    close(AF.hz_to_mel(sampan.to_tensor(hertz), htk), mels)
    close(AF.mel_to_hz(sampan.to_tensor(mels), htk), hertz)


def test_frequencies_and_filters():
    close(AF.mel_frequencies(3), [0, 1982.6699, 11025])
    close(AF.fft_frequencies(16, 4), [0, 4, 8])
    for norm, peak in (("slaney", 0.1875), (None, 0.5), (1.0, 1)):
        close(AF.compute_fbank_matrix(16, 4, 2, norm=norm), [[0, peak, 0]] * 2)
    close(AF.compute_fbank_matrix(16000, 8192, 10).sum(1) * (16000 / 8192), np.ones(10))


@pytest.mark.parametrize("norm", ["ortho", None])
def test_dct(norm):
    close(AF.create_dct(3, 5, norm), scipy.fft.dct(np.eye(5), norm=norm)[:, :3])


def test_decibels():
    close(AF.power_to_db(sampan.to_tensor([0, 1.0, 100]), 2.0, top_db=30.0), [-13.0103, -3.0103, 16.9897])
    with pytest.raises(ValueError, match="positive"):
        AF.power_to_db(sampan.ones([1]), 0)


def test_windows():
    close(AF.get_window("hann", 4), [0, 0.5, 1, 0.5])
    close(AF.get_window("hamming", 3, fftbins=False), [0.08, 1, 0.08])
    close(AF.get_window(("gaussian", 2.0), 4), [0.60653, 0.8825, 1, 0.8825])
    assert AF.get_window("hann", 0, dtype="float32").shape == [0]
    for window in ("unknown", "gaussian", "exponential", 3.0):
        with pytest.raises(ValueError):
            AF.get_window(window, 4)


def test_features_build_on_each_other():
    sound = np.random.default_rng(0).normal(size=(2, 200))
    settings = {"n_fft": 32, "hop_length": 8, "dtype": "float64"}
    window = scipy.signal.get_window("hann", 32)
    power = abs(scipy.signal.stft(sound, 1, window, 32, 24, boundary="even", padded=False)[2] * window.sum()) ** 2
    close(features.Spectrogram(power=2.0, **settings)(to_tensor(sound)), power)
    mel = AF.compute_fbank_matrix(8000, 32, 6, 50.0, dtype="float64").numpy() @ power
    close(features.MelSpectrogram(8000, n_mels=6, **settings)(to_tensor(sound)), mel)
    close(features.LogMelSpectrogram(8000, n_mels=6, **settings)(to_tensor(sound)), 10 * np.log10(mel))
    mfcc, expected = (
        features.MFCC(8000, 4, n_mels=6, **settings),
        scipy.fft.dct(10 * np.log10(mel), axis=1, norm="ortho")[:, :4],
    )
    close(mfcc(to_tensor(sound)), expected)
    check_against_finite_differences(lambda tensors: mfcc(*tensors), [to_tensor(sound, requires_grad=True)], 1)
    spec = sampan.static.InputSpec([None, None], "float64")
    close(sampan.jit.to_static(mfcc, input_spec=[spec], full_graph=True)(to_tensor(sound)), expected)


def test_silence_has_a_gradient_under_a_root():
    silence = to_tensor(np.zeros((1, 32), "float32"), requires_grad=True)
    close(sampan.grad(features.Spectrogram(16, 4, power=0.3)(silence), silence)[0], np.zeros((1, 32)))


def test_buffers_have_paddles_names():
    assert {key: value.shape for key, value in features.MFCC().state_dict().items()} == {
        "dct_matrix": [64, 40],
        "_log_melspectrogram._melspectrogram.fbank_matrix": [64, 257],
        "_log_melspectrogram._melspectrogram._spectrogram.fft_window": [512],
    }


def test_windows_by_name():
    close(sampan.hann_window(4), [0, 0.5, 1, 0.5])
    close(sampan.hamming_window(4, False, 0.6, 0.4), [0.2, 0.8, 0.8, 0.2])
    close(sampan.kaiser_window(4), np.kaiser(5, 12)[:4])
    close(sampan.blackman_window(5, False), np.blackman(5))
    close(sampan.bartlett_window(5, False), np.bartlett(5))
    window = sampan.hann_window(2, dtype="float64", requires_grad=True)
    assert (window.dtype, window.stop_gradient) == (sampan.float64, False)


def test_wav_round_trip(tmp_path):
    path = tmp_path / "声音.WAV"
    audio.save(path, sampan.to_tensor([[0.5, -1, 0], [0.25, 1, 7]]), 8000)
    samples, rate = audio.load(str(path))
    close(samples, [[0.5, -1, 0], [0.25, 1, 1]])
    assert (rate, *vars(audio.info(path)).values()) == (8000, 8000, 3, 2, 16, "PCM_S")
    assert audio.load(path, 1, 1, normalize=False, channels_first=False)[0].tolist() == [[-32768, 32767]]
    assert [audio.load(path, offset)[0].shape for offset in (2, 9)] == [[2, 1], [2, 0]]
    with pytest.raises(ValueError, match="channels_first"):
        audio.save(path, sampan.zeros([40000, 1]), 8000)
    path.write_bytes(path.read_bytes()[:-1])
    assert audio.load(path)[0].shape == [2, 2]


@pytest.mark.parametrize("width", [1, 3, 4])
def test_wav_of_other_widths(tmp_path, width):
    quarter = 1 << (8 * width - 2)
    data = b"".join((n * quarter + 128 * (width == 1)).to_bytes(width, "little", signed=width > 1) for n in (1, -2, 0))
    with wave.open(str(tmp_path / "a.wav"), "wb") as writer:
        writer.setparams((1, width, 100, 0, "NONE", ""))
        writer.writeframes(data)
    assert audio.load(tmp_path / "a.wav")[0].tolist() == [[0.5, -1, 0]]


def test_other_files_and_backends_are_refused(tmp_path):
    (tmp_path / "a.mp3").write_bytes(b"ID3")
    with pytest.raises(NotImplementedError, match=r"a\.mp3 is not a WAV"):
        audio.load(tmp_path / "a.mp3")
    (tmp_path / "a.wav").write_bytes(b"RIFF\x10\0\0\0WAVEjunk\xff\0\0\0")
    with pytest.raises(NotImplementedError, match=r"a\.wav is not a WAV"):
        audio.info(tmp_path / "a.wav")
    assert audio.backends.list_available_backends() == [audio.backends.get_current_backend()]
    with pytest.raises(NotImplementedError, match="soundfile"):
        audio.backends.set_backend("soundfile")
