// An attachment, in the draft or in a message that was sent.

import { Icon } from "../parts/icon";
import type { Attachment } from "../shell";
import { pictureOf } from "../state/attachment";

export function Chip({ attachment, onRemove }: { attachment: Attachment; onRemove?(): void }) {
  const [{ label }, picture] = [attachment, pictureOf(attachment)];
  return (
    <div class="chip" title={label}>
      {picture ? <img src={picture} alt={label} /> : <Icon name="file" />}
      {(onRemove || !picture) && <span class="title">{label}</span>}
      {onRemove && (
        <button aria-label={`Remove ${label}`} onClick={onRemove}>
          <Icon name="close" />
        </button>
      )}
    </div>
  );
}
