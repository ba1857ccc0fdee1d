# Sums over the alignments of two sequences. Labels and lengths are int64, and what lies past a length is not read.

# `log_probs` is [time, batch, classes] and `labels` [batch, length]; the result is [batch]. As in Paddle, a sequence
# too short to spell its labels has the loss 0.
- op: ctc_loss
  args: (Tensor log_probs, Tensor labels, Tensor input_lengths, Tensor label_lengths, int blank)
  dtypes: [floating]
  widen: true
  non_differentiable: [labels, input_lengths, label_lengths]
  grad:
    log_probs: ctc_loss_grad(log_probs, out_grad, labels, input_lengths, label_lengths, blank)

- op: ctc_loss_grad
  args: (Tensor log_probs, Tensor loss_grad, Tensor labels, Tensor input_lengths, Tensor label_lengths, int blank)
  dtypes: [floating]
  widen: true

# `log_probs` is [batch, time, length + 1, classes]. FastEmit multiplies the labels' gradient by 1 + `fastemit`.
- op: rnnt_loss
  args: (Tensor log_probs, Tensor labels, Tensor input_lengths, Tensor label_lengths, int blank, float fastemit)
  dtypes: [floating]
  widen: true
  non_differentiable: [labels, input_lengths, label_lengths]
  grad:
    log_probs: rnnt_loss_grad(log_probs, out_grad, labels, input_lengths, label_lengths, blank, fastemit)

- op: rnnt_loss_grad
  args: (Tensor log_probs, Tensor loss_grad, Tensor labels, Tensor input_lengths, Tensor label_lengths, int blank, float fastemit)
  dtypes: [floating]
  widen: true

# `parents` is [time, batch, beams]. For each last beam, the beam that its history passed through at every step.
- op: trace_beams
  args: (Tensor parents)
  dtypes: [int64]
